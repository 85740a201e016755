/*
 * What runs with the guest's code: a callback for each block, and a countdown within it.
 *
 * QEMU says nothing when a fault leaves a block. So the callback sets `unfinished` to the number of
 * the block's instructions that may fault, and inline code counts down after each. The next
 * callback thus finds 0, unless a fault came between.
 *
 * The last instruction is not counted: whether it completed shows in where the handler returns to.
 * A memory callback could tell, but QEMU 7.2 leaves one armed after the block has ended.
 */
#include "sources/qemu_plugin/plugin.h"

#define NO_CPU UINT32_MAX
#define PREFETCH_WORDS 128

static struct qemu_plugin_scoreboard *scoreboard;
static uint64_t *unfinished = &first_lane.unfinished[0];
static unsigned current_cpu = NO_CPU;

/* A callback's argument holds the block's id, and above that where its countdown starts. */
static uint64_t logging_countdown(const void *block)
{
    return (uintptr_t)block >> 32;
}

static inline bool logging_try(struct qemu_lane *lane, uint64_t *counter, void *block)
{
    uint32_t *cursor = lane->cursor;
    if (SKY_UNLIKELY(*counter) || SKY_UNLIKELY(cursor == lane->limit))
        return false;
    *cursor = (uintptr_t)block;
    __builtin_prefetch(cursor + PREFETCH_WORDS, 1); /* the reader's core has these lines */
    lane->cursor = cursor + 1;
    *counter = logging_countdown(block);
    return true;
}

__attribute__((noinline)) static void logging_log(struct qemu_lane *lane, uint64_t *counter,
                                                  void *block)
{
    if (*counter)
        LANE_RECORD(lane, QEMU_LEFT_EARLY, *counter);
    *counter = 0;
    lane_make_room(lane);
    logging_try(lane, counter, block);
}

static void logging_block_in_thread(unsigned cpu, void *block)
{
    (void)cpu;
    struct qemu_lane *lane = lane_own();
    if (!logging_try(lane, &lane->unfinished[1], block))
        logging_log(lane, &lane->unfinished[1], block);
}

/* A block from before the second thread: its inline code counts where nobody looks any more. */
static void logging_old_block_in_thread(unsigned cpu, void *block)
{
    logging_block_in_thread(cpu, (void *)(uintptr_t)(uint32_t)(uintptr_t)block);
}

static void logging_switch_cpu(unsigned cpu)
{
    static pthread_t runner;
    if (current_cpu == NO_CPU)
        runner = pthread_self();
    else if (!pthread_equal(runner, pthread_self()))
        plugin_fail("the virtual CPUs must take turns: give QEMU -accel tcg,thread=single");
    if (*unfinished)
        LANE_RECORD(&first_lane, QEMU_LEFT_EARLY, *unfinished);
    *unfinished = 0;
    if (plugin.channel->whole_machine)
        LANE_RECORD(&first_lane, QEMU_CPU, cpu);
    if (scoreboard)
        unfinished = qemu_plugin_scoreboard_find(scoreboard, cpu);
    current_cpu = cpu;
}

__attribute__((noinline)) static void logging_block_slowly(unsigned cpu, void *block)
{
    if (first_lane.uses_callbacks) {
        logging_old_block_in_thread(cpu, block);
        return;
    }
    if (cpu != current_cpu)
        logging_switch_cpu(cpu);
    logging_log(&first_lane, unfinished, block);
}

/* The common case, where even the test of the CPU costs a few percent. */
__attribute__((aligned(64))) static void logging_block_in_program(unsigned cpu, void *block)
{
    if (!logging_try(&first_lane, &first_lane.unfinished[0], block))
        logging_block_slowly(cpu, block);
}

__attribute__((aligned(64))) static void logging_block(unsigned cpu, void *block)
{
    if (SKY_UNLIKELY(cpu != current_cpu) || !logging_try(&first_lane, unfinished, block))
        logging_block_slowly(cpu, block);
}

static void logging_count_in_thread(unsigned cpu, void *data)
{
    (void)cpu;
    (void)data;
    own_lane->unfinished[1]--;
}

static void logging_count_before(struct qemu_plugin_insn *insn)
{
    if (first_lane.uses_callbacks)
        qemu_plugin_register_vcpu_insn_exec_cb(insn, logging_count_in_thread, QEMU_NO_REGISTERS,
                                               NULL);
    else if (scoreboard)
        qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
            insn, QEMU_INLINE_ADD, (struct qemu_counter){scoreboard, 0}, UINT64_MAX);
    else
        qemu_plugin_register_vcpu_insn_exec_inline(insn, QEMU_INLINE_ADD, unfinished, UINT64_MAX);
}

void logging_instrument(const struct translation *block, uint32_t id)
{
    uintptr_t counted = 0;
    for (uint32_t i = 1; i < block->head.count; i++) {
        if (block->insns[i - 1].traits & QEMU_COUNTED) {
            logging_count_before(qemu_plugin_tb_get_insn(block->tb, i));
            counted++;
        }
    }
    qemu_run_callback *callback = first_lane.uses_callbacks ? logging_block_in_thread
                                  : scoreboard || plugin.channel->whole_machine
                                      ? logging_block
                                      : logging_block_in_program;
    qemu_plugin_register_vcpu_tb_exec_cb(block->tb, callback, QEMU_NO_REGISTERS,
                                         (void *)(counted << 32 | id));
}

void logging_init(void)
{
    if (plugin.api >= QEMU_API_SCOREBOARDS)
        scoreboard = qemu_plugin_scoreboard_new(sizeof *unfinished);
}

void logging_use_threads(void)
{
    if (first_lane.uses_callbacks)
        return;
    first_lane.uses_callbacks = true;
    /* Until they have been translated anew, blocks take the slow way. */
    unfinished = &first_lane.unfinished[0];
    *unfinished = INT64_MAX;
    plugin_retranslate();
}

void logging_finish(void)
{
    first_lane.unfinished[0] = *unfinished;
}
