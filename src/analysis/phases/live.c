#include "analysis/phases/live.h"

#include <string.h>

#include "analysis/phases/phases.h"

enum {
    GLANCE = 8,       /* samples between looks for a sudden change */
    CALM_WINDOWS = 4, /* make a phase stable */
    /* A signature from a file counts as this many samples, so that one run shifts it little. */
    LOADED_SAMPLES = 20000,
};

/* Thresholds of similarity(). Half a phase in common gives 0.5 to 0.67. */
static const double same_phase = 0.8;
static const double clearly_better = 0.15;
static const double typical = 0.88;
static const double youth_allowance = 0.1; /* for the noise in a signature of one window */
static const double alarming = 0.4;

/*
 * Compares two distributions by the chances that two draws collide: one from each (`across`), or
 * both from the same. Unlike distances between histograms, these can be estimated from few samples
 * without bias. The constant makes all profiles alike that are too flat for a window to tell apart.
 */
static double similarity(double across, double within_a, double within_b)
{
    const double flat = 0.06;

    return (2 * across + flat) / (within_a + within_b + flat);
}

static double collisions(const struct sky_live_sample *a, const struct sky_live_sample *b,
                         size_t count)
{
    size_t hits = 0;

    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            if (&a[i] != &b[j])
                hits += (a[i].function == b[j].function) + (a[i].line == b[j].line);
    return (double)hits / (double)(count * (count - (a == b)));
}

static double similarity_of_windows(const struct sky_live_window *a,
                                    const struct sky_live_window *b)
{
    return similarity(collisions(a->samples, b->samples, SKY_LIVE_WINDOW),
                      collisions(a->samples, a->samples, SKY_LIVE_WINDOW),
                      collisions(b->samples, b->samples, SKY_LIVE_WINDOW));
}

static double similarity_to_phase(const struct sky_live *live, size_t phase,
                                  const struct sky_live_sample *samples, size_t count,
                                  double within)
{
    const double *mass = live->known.items[phase - 1].mass;
    struct sky_live_norms norms = live->norms.items[phase - 1];
    double across = 0;

    for (size_t i = 0; i < count; i++)
        across += mass[samples[i].function] + mass[samples[i].line];
    return similarity(across / (double)count / norms.samples, within,
                      norms.self / (norms.samples * (norms.samples - 1)));
}

static void add_mass(double *mass, struct sky_live_norms *norms)
{
    norms->self += 2 * *mass;
    *mass += 1;
}

static void learn(struct sky_live *live, size_t phase, const struct sky_live_window *window)
{
    double *mass = live->known.items[phase - 1].mass;
    struct sky_live_norms *norms = &live->norms.items[phase - 1];

    for (size_t i = 0; i < window->count; i++) {
        add_mass(&mass[window->samples[i].function], norms);
        add_mass(&mass[window->samples[i].line], norms);
    }
    norms->samples += (double)window->count;
}

static int adopt_loaded_phases(struct sky_live *live)
{
    while (live->norms.count < live->known.count) {
        struct sky_signature *signature = &live->known.items[live->norms.count];
        struct sky_live_norms norms = {.samples = LOADED_SAMPLES};
        double scale = 2 * LOADED_SAMPLES / sky_signature_total(signature);

        for (size_t i = 0; i < SKY_SIGNATURE_BUCKETS; i++) {
            signature->mass[i] *= scale;
            norms.self += signature->mass[i] * signature->mass[i];
        }
        SKY_TRY(SKY_VEC_PUSH(&live->norms, norms));
    }
    return 0;
}

static int add_phase(struct sky_live *live)
{
    uint32_t id = sky_signatures_next_id(&live->known);

    SKY_TRY(SKY_VEC_EXTEND(&live->norms, live->known.count + 1));
    SKY_TRY(SKY_VEC_EXTEND(&live->known, live->known.count + 1));
    SKY_VEC_LAST(&live->known).id = id;
    memcpy(SKY_VEC_LAST(&live->known).label, live->leader_label, SKY_SIGNATURE_LABEL);
    /* The window before may hold the end of the last phase. */
    learn(live, live->known.count, &live->window);
    return 0;
}

static uint32_t id_of(const struct sky_live *live, size_t phase)
{
    return phase ? live->known.items[phase - 1].id : SKY_NO_PHASE;
}

/* Predicts what followed these two phases last time, or else what followed the last one. */
static int remember_and_predict(struct sky_live *live, size_t phase)
{
    SKY_TRY(sky_map_put(&live->successors, sky_pair(0, live->current), phase));
    SKY_TRY(sky_map_put(&live->successors, sky_pair(live->previous, live->current), phase));

    const uint64_t *next = sky_map_find(&live->successors, sky_pair(live->current, phase));

    if (!next)
        next = sky_map_find(&live->successors, sky_pair(0, phase));
    live->predicted = next ? *next : 0;
    return 0;
}

static int enter(struct sky_live *live, size_t phase, bool is_new, struct sky_live_change *change)
{
    bool was_predicted = phase == live->predicted;

    SKY_TRY(remember_and_predict(live, phase));
    *change = (struct sky_live_change){.phase = id_of(live, phase),
                                       .previous = id_of(live, live->current),
                                       .predicted = id_of(live, live->predicted),
                                       .time = live->doubtful.samples[0].time,
                                       .is_new = is_new,
                                       .was_predicted = was_predicted,
                                       .label = live->known.items[phase - 1].label};
    live->previous = live->current;
    live->current = phase;
    live->doubtful.count = 0;
    return 1;
}

/* The phase that the window belongs to, or 0 for none; and how well it fits. */
static size_t classify_window(const struct sky_live *live, double *fit)
{
    const struct sky_live_sample *samples = live->window.samples;
    double within = collisions(samples, samples, SKY_LIVE_WINDOW);
    double current_fit = 0;
    size_t best = 0;

    *fit = 0;
    for (size_t phase = 1; phase <= live->known.count; phase++) {
        double score = similarity_to_phase(live, phase, samples, SKY_LIVE_WINDOW, within) +
                       youth_allowance * SKY_LIVE_WINDOW / live->norms.items[phase - 1].samples;

        if (phase == live->current)
            current_fit = score;
        if (score > *fit) {
            *fit = score;
            best = phase;
        }
    }
    if (current_fit >= same_phase && current_fit + clearly_better > *fit) {
        *fit = current_fit;
        return live->current;
    }
    return *fit >= same_phase || live->known.count >= SKY_PHASES_MAX ? best : 0;
}

static int judge_window(struct sky_live *live, struct sky_live_change *change)
{
    double fit;

    SKY_TRY(adopt_loaded_phases(live));

    size_t phase = classify_window(live, &fit);
    bool confirmed = live->doubtful.count > 0 && live->doubtful_phase == phase;

    if (phase != 0 && phase == live->current) {
        if (fit >= typical)
            learn(live, phase, &live->window);
        live->doubtful.count = 0;
        live->calm_windows++;
        return 0;
    }
    live->calm_windows = 0;
    if (confirmed && phase != 0)
        return enter(live, phase, false, change);
    if (confirmed && similarity_of_windows(&live->doubtful, &live->window) >= same_phase) {
        SKY_TRY(add_phase(live));
        return enter(live, live->known.count, true, change);
    }
    live->doubtful = live->window;
    live->doubtful_phase = phase;
    return 0;
}

/* At a slow rate a whole window takes long, so the newest few samples can raise the alarm. */
static void glance(struct sky_live *live)
{
    struct sky_live_window *window = &live->window;
    const struct sky_live_sample *newest = window->samples + window->count - GLANCE;

    if (similarity_to_phase(live, live->current, newest, GLANCE,
                            collisions(newest, newest, GLANCE)) >= alarming)
        return;
    live->calm_windows = 0;
    memmove(window->samples, newest, GLANCE * sizeof *newest);
    window->count = GLANCE;
    live->lead = 0;
}

static void vote(struct sky_live *live, const struct sky_code_place *place, uint64_t function)
{
    if (live->lead == 0) {
        live->leader = function;
        sky_code_label(place, live->leader_label);
    }
    live->lead += function == live->leader ? 1 : -1;
}

int sky_live_add(struct sky_live *live, const struct sky_code_place *place, uint64_t time,
                 struct sky_live_change *change)
{
    struct sky_code_keys keys = sky_code_keys(place);
    struct sky_live_window *window = &live->window;
    int result = 0;

    window->samples[window->count++] = (struct sky_live_sample){
        sky_signature_bucket(keys.function), sky_signature_bucket(keys.line), time};
    vote(live, place, keys.function);
    if (live->stable && window->count % GLANCE == 0)
        glance(live);
    if (window->count == SKY_LIVE_WINDOW) {
        result = judge_window(live, change);
        window->count = live->lead = 0;
    }
    live->stable = live->calm_windows >= CALM_WINDOWS;
    return result;
}

uint32_t sky_live_phase(const struct sky_live *live)
{
    return id_of(live, live->current);
}

void sky_live_free(struct sky_live *live)
{
    SKY_VEC_FREE(&live->known);
    SKY_VEC_FREE(&live->norms);
    sky_map_free(&live->successors);
}
