#include "cli/recording.h"

#include "base/spawn.h"

static struct {
    cli_list starts, stops;
    bool regions;
    int cpu;
} opt;

const struct cli_option cli_recording_options[] = {
    CLI_LIST("start-at", 0, &opt.starts, "FN",
             "Start each time that a thread reaches this function"),
    CLI_LIST("stop-at", 0, &opt.stops, "FN", "Stop each time that a thread reaches this function"),
    CLI_FLAG("regions", 0, &opt.regions,
             "Start and stop where the program calls sky_region_start and sky_region_stop"),
    CLI_CHOICE("cpu", 0, &opt.cpu, "x86-64-v2|x86-64-v3|x86-64-v4",
               "Show the program one fixed processor, so that it runs the same code everywhere"),
    CLI_END,
};

void cli_add_hooks(struct sky_record_options *settings, const cli_list *functions,
                   enum hook_action action)
{
    static SKY_VEC(struct sky_record_hook) hooks;
    SKY_VEC_EACH(function, functions)
        cli_check(SKY_VEC_PUSH(&hooks, (struct sky_record_hook){*function, action, false}));
    settings->hooks = hooks.items;
    settings->hook_count = hooks.count;
}

static unsigned machine_level(void)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return 2;
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") ? 4 : 3;
}

void cli_prepare_recording(struct sky_record_options *settings)
{
    settings->note = cli_note;
    settings->agent.regions = opt.regions;
    settings->agent.cpu_level = cli_given("cpu") ? opt.cpu + 2 : 0;
    if (settings->agent.cpu_level > machine_level())
        cli_fail("this machine cannot run x86-64-v%d code", settings->agent.cpu_level);
    cli_add_hooks(settings, &opt.starts, HOOK_START);
    cli_add_hooks(settings, &opt.stops, HOOK_STOP);
}

void cli_check_recording(const struct sky_record_options *settings,
                         const struct sky_record_result *result, int error)
{
    if (result->exec_error)
        cli_exit(sky_exec_failure_status(result->exec_error), "%s", sky_error_message());
    cli_check(error);
    for (size_t i = 0; i < settings->hook_count; i++)
        if (!settings->hooks[i].found)
            cli_warn("no code that ran has a function %s (it may be inlined, stripped, or chosen "
                     "at run time as memcpy is)",
                     settings->hooks[i].function);
}
