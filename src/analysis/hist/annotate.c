#include "analysis/hist/annotate.h"

#include <inttypes.h>

#include "analysis/describe.h"
#include "base/text.h"

/* The sites of one function. */
struct span {
    const struct sky_site *first, *end;
    struct sky_amount amount;
};

struct annotation {
    const struct sky_query *query;
    const struct sky_profile *profile;
    enum sky_slots slots;
    struct sky_out *out;
    int count_width;
    struct sky_source source; /* the last one shown */
};

static void annotate_source(struct annotation *state, const struct sky_site *site,
                            enum sky_arch arch)
{
    struct sky_source source;
    if (!sky_symbols_line(state->query->symbols, site->location.function->module,
                          sky_slots_write(arch, SKY_SLOTS_GDB, site->location.link_address),
                          &source) ||
        sky_source_same_line(&source, &state->source))
        return;
    state->source = source;
    sky_out_repeat(state->out, ' ', state->count_width + 10);
    sky_out_source_line(state->out, state->query->symbols, &source);
    sky_out_char(state->out, '\n');
}

static void annotate_site(struct annotation *state, const struct sky_site *site,
                          const struct span *span)
{
    struct sky_out *out = state->out;
    enum sky_arch arch = sky_query_arch(state->query, site->space);
    annotate_source(state, site, arch);
    sky_out_printf(out, "%*s %6.2f%%    %" PRIx64, state->count_width,
                   sky_grouped(site->amount.count).text,
                   100 * sky_amount_share(&site->amount, &span->amount),
                   sky_slots_write(arch, state->slots, site->address));
    if (site->location.function->kind != SKY_FUNCTION_UNKNOWN)
        sky_out_printf(out, " +%-4" PRIx64,
                       sky_slots_write(arch, state->slots, site->location.offset));
    if (site->size) {
        sky_out_char(out, ' ');
        sky_out_instruction(out, state->query, site->space, site->generation, site->address,
                            site->bytes, site->size);
    }
    if (!state->profile->sampled && (site->flags & SKY_INSN_CONDITIONAL))
        sky_out_taken_rate(out, site->taken, site->amount.count);
    sky_out_char(out, '\n');
}

/* Stands for code between two sites. That which was not sampled may have run, so it is shown. */
static void annotate_between(struct annotation *state, const struct sky_site *before,
                             const struct sky_site *after, const struct span *span)
{
    enum {
        LONGEST_SHOWN = 64
    };
    struct sky_site site = *before;
    uint64_t gap = after->location.link_address - before->location.link_address;
    while (state->profile->sampled && site.size && gap > site.size && gap <= LONGEST_SHOWN) {
        gap -= site.size;
        site.address += site.size;
        site.location.link_address += site.size;
        site.location.offset += site.size;
        site.amount = (struct sky_amount){0};
        site.size = 0;
        sky_site_read_code(state->query, &site);
        annotate_site(state, &site, span);
    }
    if (site.size && gap > site.size)
        sky_out_printf(state->out, "%*s...\n", state->count_width + 12, "");
}

static void annotate_function(struct annotation *state, const struct span *span)
{
    const struct sky_function *function = span->first->location.function;
    struct sky_out *out = state->out;
    sky_out_safe(out, function->name);
    sky_out_text(out, " in ");
    sky_out_safe(out, function->module_name);
    sky_out_printf(out, ": %s %s, %.2f%%\n", sky_grouped(span->amount.count).text,
                   state->profile->sampled ? "samples" : "instructions",
                   100 * sky_amount_share(&span->amount, &state->profile->total));
    state->count_width = (int)strlen(sky_grouped(span->amount.count).text);
    state->source = (struct sky_source){0};
    for (const struct sky_site *site = span->first; site < span->end; site++) {
        if (site > span->first)
            annotate_between(state, site - 1, site, span);
        annotate_site(state, site, span);
    }
}

static int annotate_compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    int order = SKY_COMPARE(b->amount.weight, a->amount.weight);
    return order ? order : SKY_COMPARE(a->first, b->first);
}

static int annotate_profile(struct annotation *state, size_t top)
{
    SKY_VEC(struct span) spans = {0};
    SKY_VEC_EACH(site, &state->profile->sites) {
        bool starts = !spans.count || site[-1].location.function != site->location.function;
        if (starts && SKY_VEC_PUSH(&spans, (struct span){.first = site}) < 0) {
            SKY_VEC_FREE(&spans);
            return SKY_ERR_NOMEM;
        }
        SKY_VEC_LAST(&spans).end = site + 1;
        sky_amount_add(&SKY_VEC_LAST(&spans).amount, &site->amount);
    }
    SKY_VEC_SORT(&spans, annotate_compare);
    size_t count = top ? SKY_MIN(top, spans.count) : spans.count;
    for (size_t i = 0; i < count && !state->out->error; i++) {
        sky_out_text(state->out, i ? "\n" : "");
        annotate_function(state, &spans.items[i]);
    }
    SKY_VEC_FREE(&spans);
    return count ? 0 : sky_query_fail_empty(state->query);
}

int sky_annotate(const struct sky_query *query, size_t top, enum sky_slots slots,
                 struct sky_out *out)
{
    struct sky_profile profile;
    struct annotation state = {.query = query, .profile = &profile, .slots = slots, .out = out};
    int result = sky_profile_count(query, SKY_GRAIN_INSTRUCTION, &profile);
    if (result >= 0)
        result = annotate_profile(&state, top);
    sky_profile_free(&profile);
    return result;
}
