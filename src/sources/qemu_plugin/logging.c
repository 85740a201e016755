/*
 * What runs with the guest's code: a callback for each block, and a count of progress within it.
 *
 * QEMU says nothing when a fault leaves a block. So before each instruction that may fault, inline
 * code raises `progress` to its index plus 1, and before the last instruction takes it back to 0.
 * The next block's callback thus finds 0, unless a fault came between. Whether the last instruction
 * completed shows only in where the handler returns to: QEMU 7.2 leaves a memory callback on it
 * armed after the block has ended, so we cannot use one.
 */
#include "sources/qemu_plugin/plugin.h"

#define NO_CPU UINT32_MAX

static struct qemu_plugin_scoreboard *scoreboard;
static uint64_t *progress = &first_lane.progress[0];
static unsigned current_cpu = NO_CPU;

static void logging_log(struct qemu_lane *lane, uint64_t *stopped_at, void *id)
{
    if (SKY_UNLIKELY(*stopped_at)) {
        LANE_RECORD(lane, QEMU_LEFT_EARLY, *stopped_at);
        *stopped_at = 0;
    }
    if (SKY_UNLIKELY(lane->cursor == lane->limit))
        lane_make_room(lane);
    *lane->cursor++ = (uintptr_t)id;
}

static void logging_block_in_thread(unsigned cpu, void *id)
{
    (void)cpu;
    struct qemu_lane *lane = lane_own();
    logging_log(lane, &lane->progress[1], id);
}

static void logging_switch_cpu(unsigned cpu)
{
    static pthread_t runner;
    if (current_cpu == NO_CPU)
        runner = pthread_self();
    else if (!pthread_equal(runner, pthread_self()))
        plugin_fail("the virtual CPUs must take turns: give QEMU -accel tcg,thread=single");
    if (*progress)
        LANE_RECORD(&first_lane, QEMU_LEFT_EARLY, *progress);
    *progress = 0;
    if (plugin.channel->whole_machine)
        LANE_RECORD(&first_lane, QEMU_CPU, cpu);
    if (scoreboard)
        progress = qemu_plugin_scoreboard_find(scoreboard, cpu);
    current_cpu = cpu;
}

__attribute__((noinline)) static void logging_block_slowly(unsigned cpu, void *id)
{
    if (first_lane.uses_callbacks) {
        logging_block_in_thread(cpu, id);
        return;
    }
    if (cpu != current_cpu)
        logging_switch_cpu(cpu);
    logging_log(&first_lane, progress, id);
}

__attribute__((aligned(64))) static void logging_block(unsigned cpu, void *id)
{
    uint32_t *cursor = first_lane.cursor;
    if (SKY_UNLIKELY((*progress | (cpu ^ current_cpu)) || cursor == first_lane.limit)) {
        logging_block_slowly(cpu, id);
        return;
    }
    *cursor = (uintptr_t)id;
    first_lane.cursor = cursor + 1;
}

static void logging_reach(unsigned cpu, void *value)
{
    (void)cpu;
    lane_own()->progress[1] = (uintptr_t)value;
}

static void *logging_argument(uintptr_t value)
{
    return (void *)value;
}

static void logging_set_before(struct qemu_plugin_insn *insn, uint64_t from, uint64_t to)
{
    if (from == to)
        return;
    if (first_lane.uses_callbacks)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, logging_reach, QEMU_NO_REGISTERS,
                                               logging_argument(to));
    else if (scoreboard)
        qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
            insn, QEMU_INLINE_ADD, (struct qemu_counter){scoreboard, 0}, to - from);
    else
        qemu_plugin_register_vcpu_insn_exec_inline(insn, QEMU_INLINE_ADD, progress, to - from);
}

void logging_instrument(const struct translation *block, uint32_t id)
{
    qemu_plugin_register_vcpu_tb_exec_cb(
        block->tb, first_lane.uses_callbacks ? logging_block_in_thread : logging_block,
        QEMU_NO_REGISTERS, logging_argument(id));
    uint32_t count = block->head.count, reached = 0;
    for (uint32_t i = 0; i + 1 < count; i++) {
        if (block->insns[i].traits & (QEMU_MAY_FAULT | QEMU_ALWAYS_FAULTS)) {
            logging_set_before(qemu_plugin_tb_get_insn(block->tb, i), reached, i + 1);
            reached = i + 1;
        }
    }
    logging_set_before(qemu_plugin_tb_get_insn(block->tb, count - 1), reached, 0);
}

void logging_init(void)
{
    if (plugin.api >= QEMU_API_SCOREBOARDS)
        scoreboard = qemu_plugin_scoreboard_new(sizeof *progress);
}

void logging_use_threads(void)
{
    if (first_lane.uses_callbacks)
        return;
    first_lane.uses_callbacks = true;
    /* Until they have been translated anew, blocks take the slow way. */
    current_cpu = NO_CPU;
    progress = &first_lane.progress[0];
    plugin_retranslate();
}

void logging_finish(void)
{
    first_lane.progress[0] = *progress;
}
