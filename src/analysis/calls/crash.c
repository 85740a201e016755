#include "analysis/calls/crash.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "analysis/calls/chain.h"
#include "base/text.h"

enum {
    SHOWN_FRAMES = 30,
    SHOWN_BRANCHES = 8,
    QUICK_CHUNKS = 1000,
    LOOK_BACK = 100000, /* instructions */
    LAST_CHUNKS = 2     /* the exit event may have a chunk of its own */
};

struct branch {
    uint64_t position, site, target, repeats;
    uint32_t space, generation;
    uint8_t kind;
};

struct history {
    struct branch ring[SHOWN_BRANCHES];
    uint64_t count;
};

static bool is_crash(uint64_t signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static int search_thread(struct sky_cursor *cursor, const struct sky_trace *trace, uint32_t thread,
                         struct sky_crash *crash)
{
    const struct sky_process *process =
        sky_trace_process(trace, sky_trace_thread(trace, thread)->process);
    if (process && process->exited &&
        !(WIFSIGNALED(process->status) && is_crash(WTERMSIG(process->status))))
        return 0;
    uint32_t first, count = sky_trace_thread_chunks(trace, thread, &first);
    for (uint32_t i = count - SKY_MIN(count, LAST_CHUNKS); i < count; i++) {
        const struct sky_event *event;
        int status;
        SKY_TRY(sky_cursor_seek_chunk(cursor, first + i));
        while ((status = sky_cursor_next_event(cursor, &event)) > 0) {
            if (event->kind == SKY_EVENT_FATAL_SIGNAL && is_crash(event->signal.number)) {
                *crash = (struct sky_crash){thread, {.kind = event->kind, .signal = event->signal}};
                return 1;
            }
        }
        SKY_TRY(status);
    }
    return 0;
}

int sky_crash_find(const struct sky_query *query, struct sky_crash *crash)
{
    struct sky_cursor *cursor;
    SKY_TRY(sky_cursor_open(query->trace, &cursor));
    int found = 0;
    for (uint32_t i = 0; !found && i < sky_trace_thread_count(query->trace); i++)
        if (sky_query_has_thread(query, i))
            found = search_thread(cursor, query->trace, i, crash);
    sky_cursor_close(cursor);
    return found;
}

static void remember(struct history *history, struct branch branch)
{
    struct branch *last = &history->ring[(history->count - 1) % SHOWN_BRANCHES];
    if (history->count && last->site == branch.site && last->target == branch.target)
        branch.repeats += last->repeats;
    else
        last = &history->ring[history->count++ % SHOWN_BRANCHES];
    *last = branch;
}

static int read_history(struct sky_cursor *cursor, uint32_t thread, struct history *calls,
                        struct history *branches, uint64_t *end)
{
    struct sky_step step;
    int status;
    SKY_TRY(sky_cursor_seek_tail(cursor, thread, LOOK_BACK));
    while ((status = sky_cursor_next(cursor, &step)) > 0) {
        if (!step.block)
            continue;
        *end = step.position + step.count;
        if (!step.taken)
            continue;
        struct sky_place place = sky_cursor_place(cursor);
        struct branch branch = {step.position + step.block->branch_index - step.first,
                                sky_block_address(step.block, step.block->branch_index),
                                step.next,
                                1,
                                place.space,
                                place.generation,
                                step.branch};
        remember(branches, branch);
        if (step.branch == SKY_BRANCH_CALL)
            remember(calls, branch);
    }
    return status;
}

/* With `with_line`, adds the source line. */
static int print_address(struct sky_out *out, const struct sky_query *query,
                         const struct branch *branch, uint64_t address, bool with_line)
{
    struct sky_location location;
    struct sky_source source;
    SKY_TRY(
        sky_symbols_locate(query->symbols, branch->space, branch->generation, address, &location));
    if (location.function->kind == SKY_FUNCTION_UNKNOWN && location.function->module == SKY_NONE)
        sky_out_printf(out, "0x%" PRIx64, address);
    else
        sky_out_location(out, &location);
    if (with_line && sky_symbols_line(query->symbols, location.function->module,
                                      location.link_address, &source)) {
        sky_out_text(out, " (");
        sky_out_safe(out, basename(source.file));
        sky_out_printf(out, ":%u)", source.line);
    }
    return 0;
}

static int print_history(struct sky_out *out, const struct sky_query *query, const char *title,
                         const struct history *history, uint64_t end)
{
    static const char *const verbs[] = {[SKY_BRANCH_JUMP] = "jump",
                                        [SKY_BRANCH_CALL] = "call",
                                        [SKY_BRANCH_RETURN] = "return",
                                        [SKY_BRANCH_RESUME] = "resume"};
    if (history->count)
        sky_out_printf(out, "\n%s (instructions before the end):\n", title);
    for (uint64_t i = history->count - SKY_MIN(history->count, SHOWN_BRANCHES); i < history->count;
         i++) {
        const struct branch *branch = &history->ring[i % SHOWN_BRANCHES];
        sky_out_printf(out, "%8s  %-6s  ", sky_grouped(end - branch->position).text,
                       verbs[branch->kind]);
        SKY_TRY(print_address(out, query, branch, branch->site, true));
        sky_out_text(out, " -> ");
        SKY_TRY(print_address(out, query, branch, branch->target, false));
        if (branch->repeats > 1)
            sky_out_printf(out, ", %s times", sky_grouped(branch->repeats).text);
        sky_out_char(out, '\n');
    }
    return 0;
}

static int print_last_moves(struct sky_out *out, const struct sky_query *query, uint32_t thread)
{
    struct history calls = {0}, branches = {0};
    uint64_t end = 0;
    struct sky_cursor *cursor;
    SKY_TRY(sky_cursor_open(query->trace, &cursor));
    int result = read_history(cursor, thread, &calls, &branches, &end);
    sky_cursor_close(cursor);
    SKY_TRY(result);
    SKY_TRY(print_history(out, query, "Last calls", &calls, end));
    return print_history(out, query, "Last branches", &branches, end);
}

static void print_signal(struct sky_out *out, const struct sky_query *query,
                         const struct sky_crash *crash)
{
    const struct sky_thread *thread = sky_trace_thread(query->trace, crash->thread);
    int number = (int)crash->signal.signal.number;
    int64_t code = crash->signal.signal.code;
    sky_out_printf(out, "Thread %u", thread->tid);
    if (thread->name[0]) {
        sky_out_text(out, " (");
        sky_out_safe(out, thread->name);
        sky_out_char(out, ')');
    }
    sky_out_printf(out, " crashed with %s (%s)", sky_signal_name(number).text, strsignal(number));
    /* Only faults have an address, and a general protection fault's is not the real one. */
    if (code > 0 && code != SI_KERNEL)
        sky_out_printf(out, " on address 0x%" PRIx64, crash->signal.signal.address);
}

int sky_crash_print(struct sky_out *out, const struct sky_query *query,
                    const struct sky_crash *crash, bool quickly)
{
    struct sky_chain chain;
    int result = sky_chain_at_end(&chain, query, crash->thread, quickly ? QUICK_CHUNKS : 0);
    print_signal(out, query, crash);
    if (result == 0) {
        if (!chain.shortened)
            sky_out_printf(out, " at instruction %s", sky_grouped(chain.position).text);
        sky_out_text(out, "\n\n");
        sky_chain_print(out, &chain, query, SHOWN_FRAMES);
    } else {
        sky_out_text(out, "\n\nNo call chain: ");
        sky_out_safe(out, sky_error_message());
        sky_out_char(out, '\n');
    }
    SKY_VEC_FREE(&chain.links);
    return print_last_moves(out, query, crash->thread);
}
