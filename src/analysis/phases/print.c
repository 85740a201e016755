#include "analysis/phases/print.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    STRIP_WIDTH = 80,
    MAX_STRIPS = 16,
    NAME_WIDTH = 48,
    SHOWN_FUNCTIONS = 3
};

/* One thread's intervals. */
struct strip {
    const struct sky_interval *first;
    size_t count;
};

static char symbol_of(uint32_t id)
{
    static const char symbols[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

    return id < sizeof symbols - 1 ? symbols[id] : '*';
}

static uint32_t commonest_phase(const struct sky_interval *intervals, size_t count)
{
    size_t votes[SKY_PHASES_MAX] = {0};
    uint32_t best = intervals[0].phase;

    for (size_t i = 0; i < count; i++)
        if (++votes[intervals[i].phase] > votes[best])
            best = intervals[i].phase;
    return best;
}

/* Keeps the longest threads, longest first. Returns how many there are in all. */
static size_t find_strips(const struct sky_phases *phases, struct strip strips[MAX_STRIPS + 1])
{
    const struct sky_interval *end = phases->intervals.items + phases->intervals.count;
    size_t total = 0;

    for (struct strip strip = {phases->intervals.items, 0}; strip.first < end;
         strip = (struct strip){strip.first + strip.count, 0}) {
        size_t place = SKY_MIN(total, MAX_STRIPS);

        while (strip.first + strip.count < end &&
               strip.first[strip.count].thread == strip.first->thread)
            strip.count++;
        for (; place > 0 && strips[place - 1].count < strip.count; place--)
            strips[place] = strips[place - 1];
        strips[place] = strip;
        total++;
    }
    return total;
}

static void print_strips(const struct sky_phases *phases, const struct sky_trace *trace,
                         struct sky_out *out)
{
    struct strip strips[MAX_STRIPS + 1] = {0};
    size_t total = find_strips(phases, strips);
    size_t scale = SKY_MAX(strips[0].count, STRIP_WIDTH);

    for (const struct strip *strip = strips; strip < strips + SKY_MIN(total, MAX_STRIPS); strip++) {
        if (total > 1)
            sky_out_printf(out, "%7u  ", sky_trace_thread(trace, strip->first->thread)->tid);
        for (size_t column = 0, from = 0; from < strip->count; column++) {
            size_t to = SKY_MIN((column + 1) * scale / STRIP_WIDTH, strip->count);

            sky_out_char(
                out,
                symbol_of(phases->list.items[commonest_phase(strip->first + from, to - from)].id));
            from = to;
        }
        sky_out_char(out, '\n');
    }
    if (total > MAX_STRIPS)
        sky_out_printf(out, "and %zu shorter threads\n", total - MAX_STRIPS);
}

static void print_short_name(struct sky_out *out, const char *name)
{
    size_t length = strnlen(name, NAME_WIDTH + 1);

    sky_out_safe_bytes(out, name, length > NAME_WIDTH ? NAME_WIDTH - 3 : length);
    sky_out_text(out, length > NAME_WIDTH ? "..." : "");
}

static void print_phase(const struct sky_phases *phases, const struct sky_phase *phase,
                        struct sky_out *out)
{
    const struct sky_interval *representative = &phases->intervals.items[phase->representative];
    bool lettered = phase->id > 9;

    sky_out_printf(out, "%3u %c %6.1f%% %9zu %8zu %9s  ", phase->id,
                   lettered ? symbol_of(phase->id) : ' ', 100 * phase->weight,
                   phase->interval_count, phase->representative,
                   sky_human_count(representative->start).text);
    for (size_t i = 0; i < SKY_MIN(phase->function_count, SHOWN_FUNCTIONS); i++) {
        sky_out_text(out, i ? ", " : "");
        print_short_name(out, phase->functions[i].name);
        sky_out_printf(out, " %.0f%%", 100 * phase->functions[i].share);
    }
    sky_out_char(out, '\n');
}

static const char *unit_of(const struct sky_phases *phases)
{
    return phases->sampled ? "samples" : "instructions";
}

void sky_phases_print(const struct sky_phases *phases, const struct sky_trace *trace,
                      struct sky_out *out)
{
    sky_out_printf(out, "%zu phase%s in %s interval%s of %s %s\n\n", phases->list.count,
                   phases->list.count == 1 ? "" : "s", sky_grouped(phases->intervals.count).text,
                   phases->intervals.count == 1 ? "" : "s", sky_grouped(phases->interval).text,
                   unit_of(phases));
    print_strips(phases, trace, out);
    sky_out_printf(out, "\n%5s %7s %9s %18s  %s\n", "phase", "weight", "intervals",
                   "representative, at", "set apart by");
    SKY_VEC_EACH(phase, &phases->list)
        print_phase(phases, phase, out);
}

static void print_json_phase(const struct sky_phase *phase, struct sky_out *out)
{
    sky_out_printf(out,
                   "{\"id\": %u, \"weight\": %.9f, \"representative\": %zu, \"intervals\": %zu, "
                   "\"functions\": [",
                   phase->id, phase->weight, phase->representative, phase->interval_count);
    for (size_t i = 0; i < phase->function_count; i++) {
        sky_out_text(out, i ? ", {\"name\": " : "{\"name\": ");
        sky_out_json(out, phase->functions[i].name);
        sky_out_text(out, ", \"module\": ");
        sky_out_json(out, phase->functions[i].module);
        sky_out_printf(out, ", \"share\": %.6f, \"share_elsewhere\": %.6f}",
                       phase->functions[i].share, phase->functions[i].share_elsewhere);
    }
    sky_out_text(out, "]}");
}

void sky_phases_print_json(const struct sky_phases *phases, const struct sky_trace *trace,
                           struct sky_out *out)
{
    sky_out_printf(out, "{\"unit\": \"%s\", \"interval\": %" PRIu64 ",\n\"phases\": [",
                   unit_of(phases), phases->interval);
    SKY_VEC_EACH(phase, &phases->list) {
        sky_out_text(out, phase == phases->list.items ? "\n  " : ",\n  ");
        print_json_phase(phase, out);
    }
    sky_out_text(out, "\n],\n\"intervals\": [");
    SKY_VEC_EACH(interval, &phases->intervals) {
        sky_out_printf(
            out,
            "%s\n  {\"phase\": %u, \"thread\": %u, \"start\": %" PRIu64 ", \"length\": %" PRIu64,
            interval == phases->intervals.items ? "" : ",", phases->list.items[interval->phase].id,
            sky_trace_thread(trace, interval->thread)->tid, interval->start, interval->length);
        if (phases->sampled)
            sky_out_printf(out,
                           ", \"weight\": %" PRIu64 ", \"start_time\": %" PRIu64
                           ", \"end_time\": %" PRIu64,
                           interval->weight, interval->start_time, interval->end_time);
        sky_out_char(out, '}');
    }
    sky_out_text(out, "\n]}\n");
}
