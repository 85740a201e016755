#include "stack/walk.h"

#include "base/progress.h"
#include "query/profile.h"
#include "stack/ahead.h"
#include "stack/checkpoints.h"
#include "stack/origin.h"
#include "stack/plan.h"

/* A parent's frames at a fork, until the child starts. */
struct legacy {
    struct legacy *next; /* for a later child with the same pid */
    size_t count;
    struct sky_frame frames[];
};

struct runner {
    struct walker *walker;
    struct sky_scanner scanner;
    struct sky_feed feed;
    const struct sky_thread_plan *plan;
    sky_addresses origin;
    bool origin_is_whole;
    bool in_fork;
};

struct walker {
    const struct sky_query *query;
    const struct sky_stack_observer *observer;
    struct sky_routines *routines;
    struct sky_plan plan;
    SKY_VEC(struct sky_scanner) idle_scanners;
    struct sky_map children; /* (parent process, pid) -> its first struct legacy, or 0 */

    /* For the current process: */
    struct sky_parking parking;
    SKY_VEC(struct runner *) waiting; /* each before a stack switch */
    size_t unfinished;                /* threads that are walked for more than their stacks */
};

static int take_scanner(struct walker *walker, struct sky_scanner *scanner)
{
    if (walker->idle_scanners.count) {
        *scanner = walker->idle_scanners.items[--walker->idle_scanners.count];
        return 0;
    }
    struct sky_cursor *cursor;
    SKY_TRY(sky_cursor_open(walker->query->trace, &cursor));
    sky_scanner_init(scanner, cursor, walker->routines);
    return 0;
}

static void return_scanner(struct walker *walker, const struct sky_scanner *scanner)
{
    if (scanner->cursor && SKY_VEC_PUSH(&walker->idle_scanners, *scanner) < 0)
        sky_cursor_close(scanner->cursor);
}

static struct legacy **legacies_of(const struct walker *walker, uint32_t parent, uint64_t pid)
{
    return pid > UINT32_MAX ? NULL : (void *)sky_map_find(&walker->children, sky_pair(parent, pid));
}

static int note_system_call(struct walker *walker, struct runner *runner)
{
    const struct sky_event *event = runner->feed.event;
    const struct sky_tracker *tracker = &runner->feed.tracker;
    if (event->kind == SKY_EVENT_SYSCALL) {
        const struct sky_space *space = sky_trace_space(walker->query->trace, tracker->space);
        runner->in_fork = space && sky_plan_is_fork(space->arch, event->syscall.number);
        return 0;
    }
    struct legacy **link = legacies_of(walker, runner->plan->process, event->result.value);
    if (!runner->in_fork || !link || !tracker->stack.frames.count)
        return 0;
    while (*link)
        link = &(*link)->next;
    size_t size = tracker->stack.frames.count * sizeof(struct sky_frame);
    if (!(*link = malloc(sizeof **link + size)))
        return sky_fail_nomem();
    **link = (struct legacy){.count = tracker->stack.frames.count};
    memcpy((*link)->frames, tracker->stack.frames.items, size);
    return 0;
}

static int give_first_frames(struct walker *walker, struct runner *runner)
{
    struct sky_tracker *tracker = &runner->feed.tracker;
    if (runner->plan->skipped_chunks) {
        tracker->stack.unsure = true;
        return runner->plan->checkpoint.size
                   ? sky_checkpoint_restore(tracker, runner->plan->checkpoint,
                                            runner->feed.start_pc)
                   : 0;
    }
    const struct sky_thread *thread = sky_trace_thread(walker->query->trace, tracker->thread);
    const struct sky_process *process = sky_trace_process(walker->query->trace, thread->process);
    struct legacy **link = process ? legacies_of(walker, process->parent, thread->tid) : NULL;
    struct legacy *legacy = link ? *link : NULL;
    int result = 0;
    if (legacy && !tracker->stack.unsure && !tracker->has_chain && !tracker->stack.frames.count)
        result = sky_tracker_inherit(tracker, legacy->frames, legacy->count, runner->feed.start_pc);
    else if (runner->origin.count || runner->origin_is_whole)
        result = sky_tracker_expect_chain(tracker, runner->origin.items, runner->origin.count,
                                          runner->origin_is_whole);
    if (legacy)
        *link = legacy->next;
    free(legacy);
    return result;
}

static bool is_wanted(const struct sky_thread_plan *plan)
{
    return plan->from < plan->to || plan->forks;
}

static void free_runner(struct walker *walker, struct runner *runner)
{
    walker->unfinished -= is_wanted(runner->plan);
    return_scanner(walker, &runner->scanner);
    sky_feed_free(&runner->feed);
    SKY_VEC_FREE(&runner->origin);
    free(runner);
}

static int serve_stop(void *context, enum sky_feed_stop stop)
{
    struct runner *runner = context;
    return (stop == SKY_FEED_STARTING ? give_first_frames : note_system_call)(runner->walker,
                                                                              runner);
}

/* Runs a thread to its end or its next turn. Returns 1 if it now waits. */
static int run_turn(struct walker *walker, struct runner *runner)
{
    int stop;
    while ((stop = sky_feed_run(&runner->feed)) > SKY_FEED_DONE) {
        if (stop == SKY_FEED_EVENT && runner->feed.event->kind == SKY_EVENT_STACK_SWITCH)
            return SKY_VEC_PUSH(&walker->waiting, runner) < 0 ? SKY_ERR_NOMEM : 1;
        SKY_TRY(serve_stop(runner, stop));
    }
    return stop;
}

static int set_up(struct walker *walker, struct runner *runner, bool takes_turns)
{
    const struct sky_thread_plan *plan = runner->plan;
    struct sky_feed *feed = &runner->feed;
    SKY_TRY(take_scanner(walker, &runner->scanner));
    if (plan->starts_midway && !walker->plan.sampled) {
        int whole = sky_origin_find(&runner->scanner, plan->thread, &runner->origin);
        SKY_TRY(whole);
        runner->origin_is_whole = whole;
    }
    feed->observer = plan->from < plan->to ? walker->observer : NULL;
    feed->from = plan->from;
    feed->to = plan->to;
    feed->sampled = walker->plan.sampled;
    feed->tracker.weighs_samples = walker->plan.weighted;
    feed->shows_progress = true;
    feed->skipped_chunks = plan->skipped_chunks;
    feed->to_the_end = plan->forks || (takes_turns && walker->unfinished > 1);
    if (plan->forks)
        feed->stop_at |= 1 << SKY_EVENT_SYSCALL | 1 << SKY_EVENT_SYSCALL_RESULT;
    if (takes_turns)
        feed->stop_at |= 1 << SKY_EVENT_STACK_SWITCH;
    sky_feed_start(feed, &runner->scanner, &walker->parking, plan->thread);
    return 0;
}

static int start_thread(struct walker *walker, const struct sky_thread_plan *plan, bool takes_turns)
{
    struct runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return sky_fail_nomem();
    runner->walker = walker;
    runner->plan = plan;
    int result = set_up(walker, runner, takes_turns);
    if (result == 0 && !takes_turns && sky_ahead_pays(&runner->feed))
        result = sky_ahead_run(&runner->feed, serve_stop, runner);
    else if (result == 0)
        result = run_turn(walker, runner);
    if (result <= 0)
        free_runner(walker, runner);
    return SKY_MIN(result, 0);
}

/* Lets the waiting threads switch stacks in the order that they did, before time `until`. */
static int take_turns(struct walker *walker, uint64_t until)
{
    while (walker->waiting.count && walker->unfinished) {
        struct runner **first = walker->waiting.items;
        SKY_VEC_EACH(it, &walker->waiting)
            if ((*it)->feed.event->time < (*first)->feed.event->time)
                first = it;
        struct runner *runner = *first;
        if (runner->feed.event->time >= until && until != UINT64_MAX)
            break;
        *first = walker->waiting.items[--walker->waiting.count];
        int result = run_turn(walker, runner);
        if (result <= 0)
            free_runner(walker, runner);
        SKY_TRY(result);
    }
    return 0;
}

static int walk_process(struct walker *walker, const struct sky_thread_plan *threads, size_t count)
{
    size_t switching = 0;
    walker->unfinished = 0;
    for (size_t i = 0; i < count; i++) {
        switching += threads[i].needed && threads[i].switches_stacks;
        walker->unfinished += is_wanted(&threads[i]);
    }
    for (size_t i = 0; i < count && walker->unfinished; i++) {
        if (!threads[i].needed)
            continue;
        bool in_turns = threads[i].switches_stacks && switching > 1;
        if (in_turns)
            SKY_TRY(take_turns(walker, threads[i].start_time));
        SKY_TRY(start_thread(walker, &threads[i], in_turns));
    }
    return take_turns(walker, UINT64_MAX);
}

static void leave_process(struct walker *walker)
{
    while (walker->waiting.count)
        free_runner(walker, walker->waiting.items[--walker->waiting.count]);
    sky_parking_free(&walker->parking);
}

static int walk_processes(struct walker *walker)
{
    const struct sky_thread_plan *threads = walker->plan.threads.items;
    SKY_VEC_EACH(thread, &walker->plan.threads) {
        const struct sky_process *child = sky_trace_process(walker->query->trace, thread->process);
        if (thread->needed && child)
            SKY_TRY(sky_map_put(&walker->children, sky_pair(child->parent, child->pid), 0));
    }
    for (size_t begin = 0, end = 0; begin < walker->plan.threads.count; begin = end) {
        while (end < walker->plan.threads.count && threads[end].process == threads[begin].process)
            end++;
        int result = walk_process(walker, threads + begin, end - begin);
        leave_process(walker);
        SKY_TRY(result);
    }
    return 0;
}

static void free_walker(struct walker *walker)
{
    SKY_MAP_EACH(child, &walker->children) {
        for (struct legacy *next, *it = (void *)(uintptr_t)child->value; it; it = next) {
            next = it->next;
            free(it);
        }
    }
    SKY_VEC_EACH(scanner, &walker->idle_scanners)
        sky_cursor_close(scanner->cursor);
    sky_map_free(&walker->children);
    SKY_VEC_FREE(&walker->idle_scanners);
    SKY_VEC_FREE(&walker->waiting);
    SKY_VEC_FREE(&walker->plan.threads);
}

static const char *unit_of(const struct sky_plan *plan, const struct sky_trace *trace)
{
    static const char *const known[] = {"nanoseconds", "cycles", "instructions"};
    if (!plan->sampled)
        return "instructions";
    if (!plan->weighted || sky_weights_are_counts(trace))
        return "samples";
    const char *stated = sky_trace_property(trace, "weight unit");
    for (size_t i = 0; stated && i < SKY_COUNT_OF(known); i++)
        if (strcmp(stated, known[i]) == 0)
            return known[i];
    return "events";
}

int sky_stack_walk(struct sky_stack_walk *walk, const struct sky_query *query,
                   const struct sky_stack_observer *observer)
{
    SKY_TRY(sky_routines_init(&walk->routines, query->trace, query->symbols));
    struct walker walker = {.query = query, .observer = observer, .routines = &walk->routines};
    struct sky_scanner scanner;
    SKY_TRY(take_scanner(&walker, &scanner));
    int result = sky_plan_make(&walker.plan, query, scanner.cursor, walk->last_chunks);
    return_scanner(&walker, &scanner);
    walk->shortened = walker.plan.shortened;
    walk->sampled = walker.plan.sampled;
    walk->weighted = walker.plan.weighted;
    walk->unit = unit_of(&walker.plan, query->trace);
    if (result == 0) {
        sky_progress_begin("Following calls", walker.plan.stored_size);
        result = walk_processes(&walker);
        sky_progress_end();
    }
    free_walker(&walker);
    return result;
}

bool sky_stack_has_call_times(const struct sky_trace *trace)
{
    const char *clock = sky_trace_property(trace, "clock");
    return clock && strcmp(clock, "calls") == 0;
}
