#include "analysis/phases/signature.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    LINE_SIZE = 64,
    PAGE_SIZE = 4096
};

/* Half a phase in common gives 0.71, and so does not make the same phase. */
static const double least_likeness = 0.75;

static uint64_t hash_number(uint64_t seed, uint64_t number)
{
    seed ^= sky_random(&number);
    return sky_random(&seed);
}

struct sky_code_keys sky_code_keys(const struct sky_code_place *place)
{
    uint64_t module = XXH64(place->module, strlen(place->module), 0);
    /* A name survives a rebuild; an address is the next best thing. */
    uint64_t owner = place->symbol[0] ? XXH64(place->symbol, strlen(place->symbol), module)
                                      : hash_number(module, place->function);
    bool bounded = place->symbol[0] || place->function != 0;

    return (struct sky_code_keys){.function =
                                      hash_number(owner, bounded ? 0 : place->offset / PAGE_SIZE),
                                  .line = hash_number(owner + 1, place->offset / LINE_SIZE),
                                  .instruction = hash_number(owner + 2, place->offset)};
}

void sky_signature_add(struct sky_signature *signature, struct sky_code_keys keys, double amount)
{
    signature->mass[sky_signature_bucket(keys.function)] += amount;
    signature->mass[sky_signature_bucket(keys.line)] += amount;
}

void sky_code_label(const struct sky_code_place *place, char label[SKY_SIGNATURE_LABEL])
{
    if (place->symbol[0])
        snprintf(label, SKY_SIGNATURE_LABEL, "%s", place->symbol);
    else if (place->function != 0)
        snprintf(label, SKY_SIGNATURE_LABEL, "%s+0x%" PRIx64, place->module, place->function);
    else
        snprintf(label, SKY_SIGNATURE_LABEL, "%s", place->module);
}

double sky_signature_total(const struct sky_signature *signature)
{
    double total = 0;

    for (size_t i = 0; i < SKY_SIGNATURE_BUCKETS; i++)
        total += signature->mass[i];
    return total;
}

uint32_t sky_signatures_next_id(const sky_signatures *list)
{
    uint32_t next = 0;

    SKY_VEC_EACH(signature, list)
        next = SKY_MAX(next, signature->id + 1);
    return next;
}

/* The Bhattacharyya coefficient: 1 for equal shares, 0 for nothing in common. */
static double likeness(const struct sky_signature *a, const struct sky_signature *b)
{
    double sum = 0;

    for (size_t i = 0; i < SKY_SIGNATURE_BUCKETS; i++)
        sum += sqrt(a->mass[i] * b->mass[i]);
    return sum / sqrt(sky_signature_total(a) * sky_signature_total(b));
}

struct pairing {
    double likeness;
    uint32_t found, known;
};

typedef SKY_VEC(struct pairing) pairings;

static int compare_pairings(const void *left, const void *right)
{
    const struct pairing *a = left;
    const struct pairing *b = right;

    if (a->likeness != b->likeness)
        return SKY_COMPARE(b->likeness, a->likeness);
    return a->found != b->found ? SKY_COMPARE(a->found, b->found) : SKY_COMPARE(a->known, b->known);
}

static int list_pairings(const sky_signatures *found, const sky_signatures *known, pairings *list)
{
    for (uint32_t f = 0; f < found->count; f++) {
        for (uint32_t k = 0; k < known->count; k++) {
            struct pairing pairing = {likeness(&found->items[f], &known->items[k]), f, k};

            if (pairing.likeness >= least_likeness)
                SKY_TRY(SKY_VEC_PUSH(list, pairing));
        }
    }
    SKY_VEC_SORT(list, compare_pairings);
    return 0;
}

static int take_known_ids(sky_signatures *found, const sky_signatures *known)
{
    bool taken[SKY_MAX_SIGNATURES] = {0};
    pairings list = {0};
    int result = list_pairings(found, known, &list);

    SKY_VEC_EACH(signature, found)
        signature->id = UINT32_MAX;
    SKY_VEC_EACH(pairing, &list) {
        if (found->items[pairing->found].id == UINT32_MAX && !taken[pairing->known]) {
            found->items[pairing->found].id = known->items[pairing->known].id;
            taken[pairing->known] = true;
        }
    }
    SKY_VEC_FREE(&list);
    return result;
}

static int identify(sky_signatures *found, sky_signatures *known, const char *path)
{
    SKY_TRY(sky_signatures_load(known, path));
    SKY_TRY(take_known_ids(found, known));

    size_t count = known->count;

    SKY_VEC_EACH(signature, found) {
        if (signature->id == UINT32_MAX) {
            signature->id = sky_signatures_next_id(known);
            SKY_TRY(SKY_VEC_PUSH(known, *signature));
        }
    }
    return known->count > count ? sky_signatures_save(known, path) : 0;
}

int sky_signatures_identify(sky_signatures *found, const char *path)
{
    sky_signatures known = {0};
    int result = identify(found, &known, path);

    SKY_VEC_FREE(&known);
    return result;
}
