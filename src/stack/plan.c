#include "stack/plan.h"

#include "base/map.h"
#include "query/profile.h"
#include "stack/checkpoints.h"

bool sky_plan_is_fork(enum sky_arch arch, uint64_t number)
{
    enum {
        CLONE3 = 435
    };
    /* clone, fork and vfork */
    static const uint16_t numbers[SKY_ARCH_COUNT][3] = {
        [SKY_ARCH_X86_64] = {56, 57, 58},     [SKY_ARCH_AARCH64] = {220, 220, 220},
        [SKY_ARCH_RISCV64] = {220, 220, 220}, [SKY_ARCH_PPC64LE] = {120, 2, 189},
        [SKY_ARCH_SPARC64] = {217, 2, 66},
    };
    const uint16_t *known = numbers[arch];
    return number == CLONE3 ||
           (number && (number == known[0] || number == known[1] || number == known[2]));
}

static void note_weight(struct sky_thread_plan *plan, uint64_t weight)
{
    plan->least_weight = plan->least_weight ? SKY_MIN(plan->least_weight, weight) : weight;
    plan->greatest_weight = SKY_MAX(plan->greatest_weight, weight);
}

static int survey(struct sky_thread_plan *plan, struct sky_trace *trace, struct sky_cursor *cursor)
{
    uint32_t first, chunks = sky_trace_thread_chunks(trace, plan->thread, &first);
    for (uint32_t chunk = first; chunk < first + chunks; chunk++) {
        const struct sky_space *space =
            sky_trace_space(trace, sky_trace_chunk(trace, chunk)->space);
        const struct sky_event *event;
        int status;
        SKY_TRY(sky_cursor_seek_chunk(cursor, chunk));
        while ((status = sky_cursor_next_event(cursor, &event)) > 0) {
            if (event->kind == SKY_EVENT_STACK_SWITCH && !plan->switches_stacks)
                plan->start_time = event->time;
            plan->switches_stacks |= event->kind == SKY_EVENT_STACK_SWITCH;
            if (event->kind == SKY_EVENT_SAMPLE)
                note_weight(plan, SKY_MAX(event->sample.weight, 1));
            plan->forks |= event->kind == SKY_EVENT_SYSCALL && space &&
                           sky_plan_is_fork(space->arch, event->syscall.number);
            plan->starts_midway |=
                event->kind == SKY_EVENT_CALL_CHAIN ||
                (event->kind == SKY_EVENT_GAP && event->gap.reason == SKY_GAP_DROPPED);
        }
        SKY_TRY(status);
    }
    return 0;
}

/* The length of the selected part. One more stands for the events after the last instruction. */
static uint64_t extent(const struct sky_thread_plan *plan, const struct sky_trace *trace)
{
    uint64_t end = SKY_MIN(plan->to, sky_trace_thread_length(trace, plan->thread) + 1);
    return end > plan->from ? end - plan->from : 0;
}

/* Lays the selected parts end to end, and keeps the shard's equal share of them. */
static int keep_shard(struct sky_plan *plan, const struct sky_query *query)
{
    SKY_TRY(sky_flow_measure(query->trace, &query->selection));
    unsigned __int128 total = 0;
    SKY_VEC_EACH(thread, &plan->threads)
        total += thread->from < thread->to ? SKY_MAX(extent(thread, query->trace), 1) : 0;
    uint64_t low = total * query->filter.shard / query->filter.shards;
    uint64_t high = total * (query->filter.shard + 1) / query->filter.shards;
    uint64_t offset = 0;
    SKY_VEC_EACH(thread, &plan->threads) {
        if (thread->from >= thread->to)
            continue;
        uint64_t begin = offset, from = thread->from;
        offset += SKY_MAX(extent(thread, query->trace), 1);
        if (SKY_MAX(low, begin) >= SKY_MIN(high, offset)) {
            thread->to = from;
            continue;
        }
        thread->from += SKY_MAX(low, begin) - begin;
        if (high < offset)
            thread->to = from + (high - begin);
    }
    return 0;
}

/* Lets each selected thread start as late as it can. */
static int skip_chunks(struct sky_plan *plan, struct sky_trace *trace, uint32_t last_chunks)
{
    uint64_t *before = calloc(plan->threads.count + 1, sizeof *before);
    struct sky_checkpoint *found = calloc(plan->threads.count + 1, sizeof *found);
    int result = before && found ? 0 : sky_fail_nomem();
    for (size_t i = 0; result == 0 && i < plan->threads.count; i++)
        if (plan->threads.items[i].from < plan->threads.items[i].to)
            before[plan->threads.items[i].thread] = plan->threads.items[i].from;
    if (result == 0)
        sky_checkpoints_find(trace, before, found);
    for (size_t i = 0; result == 0 && i < plan->threads.count; i++) {
        struct sky_thread_plan *it = &plan->threads.items[i];
        uint32_t first, chunks = sky_trace_thread_chunks(trace, it->thread, &first);
        it->checkpoint = found[it->thread].state;
        if (it->checkpoint.size) {
            it->skipped_chunks = found[it->thread].chunk - first;
        } else if (it->from < it->to && last_chunks && chunks > last_chunks) {
            it->skipped_chunks = chunks - last_chunks;
            plan->shortened = true;
        }
    }
    free(before);
    free(found);
    return result;
}

static int compare_threads(const void *left, const void *right)
{
    const struct sky_thread_plan *a = left, *b = right;
    return SKY_COMPARE(sky_pair(a->process, a->thread), sky_pair(b->process, b->thread));
}

/* Decides for the threads of one process. Returns whether any needs its parent's chain. */
static int choose_threads(struct sky_thread_plan *threads, size_t count, bool has_needed_child,
                          struct sky_trace *trace, struct sky_cursor *cursor)
{
    bool any = false, shares_stacks = false;
    for (struct sky_thread_plan *it = threads; it < threads + count; it++) {
        bool selected = it->from < it->to;
        /* A thread that starts late depends on no other, but a child may depend on all of it. */
        if (has_needed_child)
            it->skipped_chunks = it->checkpoint.size = 0;
        it->needed = selected;
        if (it->skipped_chunks)
            continue;
        if (selected || has_needed_child)
            SKY_TRY(survey(it, trace, cursor));
        it->forks &= has_needed_child;
        it->needed = selected || it->forks;
        any |= it->needed;
        shares_stacks |= it->needed && it->switches_stacks;
    }
    for (struct sky_thread_plan *it = threads; shares_stacks && it < threads + count; it++) {
        if (!it->needed && !has_needed_child)
            SKY_TRY(survey(it, trace, cursor));
        it->forks &= has_needed_child;
        it->needed |= it->switches_stacks;
    }
    uint64_t earliest = UINT64_MAX;
    for (size_t i = count; i-- > 0;)
        if (threads[i].needed && threads[i].switches_stacks)
            threads[i].start_time = earliest = SKY_MIN(earliest, threads[i].start_time);
    return any;
}

/* Children come after their parents, so going backwards finds each before its parent's turn. */
static int choose_processes(struct sky_plan *plan, struct sky_trace *trace,
                            struct sky_cursor *cursor, struct sky_map *parents)
{
    for (size_t end = plan->threads.count, begin = end; end > 0; end = begin) {
        uint32_t process = plan->threads.items[end - 1].process;
        while (begin > 0 && plan->threads.items[begin - 1].process == process)
            begin--;
        int needed = choose_threads(plan->threads.items + begin, end - begin,
                                    sky_map_find(parents, process), trace, cursor);
        SKY_TRY(needed);
        if (needed && sky_trace_process(trace, process))
            SKY_TRY(sky_map_put(parents, sky_trace_process(trace, process)->parent, true));
    }
    return 0;
}

/* Looks at all selected threads, so that every shard comes to the same answer. */
static int weigh_samples(struct sky_plan *plan, const struct sky_query *query,
                         struct sky_cursor *cursor)
{
    SKY_TRY(sky_flow_measure(query->trace, &query->selection));
    struct sky_thread_plan all = {0};
    for (; all.thread < plan->threads.count; all.thread++) {
        if (!sky_query_has_thread(query, all.thread))
            continue;
        if (sky_trace_thread_length(query->trace, all.thread) > 0)
            return 0;
        SKY_TRY(survey(&all, query->trace, cursor));
    }
    plan->sampled = true;
    plan->weighted =
        all.least_weight != all.greatest_weight || sky_weights_are_counts(query->trace);
    return 0;
}

static int sum_up(struct sky_plan *plan, const struct sky_query *query, struct sky_cursor *cursor)
{
    bool has_samples = false;
    SKY_VEC_EACH(thread, &plan->threads) {
        uint32_t first, chunks = sky_trace_thread_chunks(query->trace, thread->thread, &first);
        for (uint32_t i = thread->skipped_chunks; thread->needed && i < chunks; i++)
            plan->stored_size += sky_trace_chunk(query->trace, first + i)->stored_size;
        has_samples |= thread->greatest_weight > 0;
    }
    return has_samples ? weigh_samples(plan, query, cursor) : 0;
}

int sky_plan_make(struct sky_plan *plan, const struct sky_query *query, struct sky_cursor *cursor,
                  uint32_t last_chunks)
{
    *plan = (struct sky_plan){0};
    for (uint32_t i = 0; i < sky_trace_thread_count(query->trace); i++) {
        struct sky_thread_plan thread = {i, sky_trace_thread(query->trace, i)->process, .to = 0};
        if (sky_query_has_thread(query, i)) {
            thread.from = query->selection.from;
            thread.to = query->selection.to ? query->selection.to : SKY_END;
        }
        SKY_TRY(SKY_VEC_PUSH(&plan->threads, thread));
    }
    SKY_VEC_SORT(&plan->threads, compare_threads);
    if (query->filter.shards)
        SKY_TRY(keep_shard(plan, query));
    SKY_TRY(skip_chunks(plan, query->trace, last_chunks));
    struct sky_map parents = {0};
    int result = choose_processes(plan, query->trace, cursor, &parents);
    sky_map_free(&parents);
    SKY_TRY(result);
    return sum_up(plan, query, cursor);
}
