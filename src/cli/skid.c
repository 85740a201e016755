#include <inttypes.h>

#include "cli/cli.h"
#include "sampling/skid.h"

static struct {
    const char *event;
    uint64_t duration;
    bool json;
} opt = {.duration = 200000000};

static const struct cli_option options[] = {
    CLI_TEXT("event", 'e', &opt.event, "NAME", "Measure only this event"),
    CLI_DURATION("duration", 0, &opt.duration, "TIME", "Run each kernel this long (default 200ms)"),
    CLI_FLAG("json", 0, &opt.json, "Print JSON"),
    CLI_END,
};

static double percent_between(const struct sky_skid *skid, unsigned first, unsigned last)
{
    uint64_t samples = 0;

    for (unsigned distance = first; distance <= last; distance++)
        samples += skid->late[distance];
    return 100 * (double)samples / (double)SKY_MAX(skid->samples, 1);
}

static void print_row(struct sky_out *out, const char *event, const struct sky_skid *skid)
{
    sky_out_printf(out, "%-17s %-11s %7" PRIu64, event, skid->kernel, skid->samples);
    if (skid->samples == 0) {
        sky_out_char(out, '\n');
        return;
    }
    sky_out_printf(out, " %7u %6.1f%% %6.1f%% %6.1f%% %6.1f%%\n", sky_skid_quantile(skid, 0.5),
                   percent_between(skid, 0, 0), percent_between(skid, 1, 1),
                   percent_between(skid, 2, 8), percent_between(skid, 9, SKY_SKID_REACH));
}

static void print_json_row(struct sky_out *out, const char *event, const struct sky_skid *skid,
                           bool first)
{
    sky_out_printf(out,
                   "%s\n  {\"event\": \"%s\", \"kernel\": \"%s\", \"instruction\": \"%s\", "
                   "\"samples\": %" PRIu64 ", \"median\": %u, \"late\": [",
                   first ? "" : ",", event, skid->kernel, skid->instruction, skid->samples,
                   sky_skid_quantile(skid, 0.5));
    for (unsigned distance = 0; distance <= SKY_SKID_REACH; distance++)
        sky_out_printf(out, "%s%" PRIu64, distance ? ", " : "", skid->late[distance]);
    sky_out_text(out, "]}");
}

static int run(int argc, char **argv)
{
    struct sky_sample_event events[SKY_MAX_SAMPLE_EVENTS];
    int count = 1;
    struct sky_out out;

    (void)argc, (void)argv;
    if (opt.event)
        cli_check(sky_sample_event_choose(events, opt.event, false));
    else
        count = cli_check(sky_sample_events(events));
    cli_check(sky_out_open(&out, NULL, 0));
    if (opt.json)
        sky_out_text(&out, "{\"rows\": [");
    else
        sky_out_printf(&out, "%-38s%s\n%-17s %-11s %7s %7s %7s %7s %7s %7s\n", "",
                       "instructions late", "event", "kernel", "samples", "median", "0", "1", "2-8",
                       "more");
    for (int event = 0; event < count; event++) {
        struct sky_skid results[SKY_SKID_KERNELS];

        cli_check(sky_skid_measure(&events[event], opt.duration, results));
        for (int kernel = 0; kernel < SKY_SKID_KERNELS; kernel++) {
            if (opt.json)
                print_json_row(&out, events[event].name, &results[kernel], event + kernel == 0);
            else
                print_row(&out, events[event].name, &results[kernel]);
        }
        sky_out_flush(&out);
    }
    sky_out_text(&out, opt.json ? "\n]}\n" : "");
    cli_check(sky_out_close(&out));
    return CLI_SUCCESS;
}

static struct cli_command command = {
    .name = "skid",
    .summary = "Measure how many instructions late this machine's samples land",
    .usage = "[OPTION...]",
    .description = "Runs small loops in which one known instruction takes nearly all the time, and "
                   "samples them with each event that the machine has. A precise event puts its "
                   "samples on that instruction; an interrupt puts them on a later one.",
    .example = "skytrace skid\nskytrace skid -e cpu-clock --json",
    .options = options,
    .run = run,
};
CLI_REGISTER(cli_commands, command)
