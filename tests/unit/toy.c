#include "toy.h"

#include <string.h>

#include "flow/runs.h"
#include "unit.h"

enum {
    BASE = 0x400000,
    X86_CELL = 6,
    SPARC_CELL = 4,
    DEPTH = 300,
    IMAGES = 12
};

enum kind {
    PLAIN,
    PAIR,
    SYSCALL,
    IF,
    IF_ANNUL,
    JUMP,
    CALL,
    JUMP_ANY,
    CALL_ANY,
    RETURN
};

/* Cells have one size, so that any can replace any other. Odd ones are plain: SPARC's slots. */
struct cell {
    enum kind kind;
    uint32_t target, salt;
};

struct thread {
    struct sky_runs *runs;
    struct toy_log *log;
    uint32_t cell;
    uint32_t stack[DEPTH], depth;
};

struct machine {
    const struct toy_plan *plan;
    uint64_t random, left;
    bool sparc;
    struct cell *cells;
    struct sky_image *images[IMAGES];
};

static uint32_t pick(struct machine *machine, uint32_t limit)
{
    return sky_random(&machine->random) % limit;
}

static uint32_t cell_address(const struct machine *machine, uint32_t cell)
{
    return BASE + cell * (machine->sparc ? SPARC_CELL : X86_CELL);
}

static void cell_invent(struct machine *machine, uint32_t index)
{
    static const enum kind kinds[] = {PLAIN,    PLAIN,    PAIR,     IF,       IF,    IF,   IF,
                                      IF,       IF,       IF_ANNUL, IF_ANNUL, JUMP,  CALL, CALL,
                                      JUMP_ANY, CALL_ANY, RETURN,   RETURN,   RETURN};
    uint32_t cells = machine->plan->cells;
    struct cell *cell = &machine->cells[index];
    cell->kind = index == cells - 2  ? JUMP_ANY
                 : index % 2         ? PLAIN
                 : pick(machine, 50) ? kinds[pick(machine, SKY_COUNT_OF(kinds))]
                                     : SYSCALL;
    cell->target = (index + cells - 8 + pick(machine, 24)) % (cells - 1);
    cell->salt = pick(machine, 1 << 20);
}

static void encode_x86(const struct cell *cell, uint32_t index, uint8_t *bytes)
{
    static const uint8_t forms[][X86_CELL] = {
        [PLAIN] = {0x40, 0xb8},
        [PAIR] = {0x90, 0xb8},
        [SYSCALL] = {0x2e, 0x2e, 0x2e, 0x2e, 0x0f, 0x05},
        [IF] = {0x0f, 0x84},
        [IF_ANNUL] = {0x0f, 0x8f},
        [JUMP] = {0x40, 0xe9},
        [CALL] = {0x40, 0xe8},
        [JUMP_ANY] = {0xff, 0x25},
        [CALL_ANY] = {0xff, 0x15},
        [RETURN] = {0x2e, 0x2e, 0x2e, 0x2e, 0x2e, 0xc3},
    };
    uint32_t operand = cell->kind >= IF ? (cell->target - index - 1) * X86_CELL : cell->salt;
    memcpy(bytes, forms[cell->kind], X86_CELL);
    for (unsigned i = 0; i < 4 && cell->kind != SYSCALL && cell->kind != RETURN; i++)
        bytes[2 + i] = operand >> 8 * i;
}

static void encode_sparc(const struct cell *cell, uint32_t index, uint8_t *bytes)
{
    uint32_t distance = cell->target - index, near = distance & 0x3fffff;
    const uint32_t words[] = {
        [PLAIN] = 0x03000000 | cell->salt,
        [PAIR] = 0x01000000,
        [SYSCALL] = 0x91d0206d,
        [IF] = 0x02800000 | near,
        [IF_ANNUL] = 0x22800000 | near,
        [JUMP] = 0x10800000 | near,
        [CALL] = 0x40000000 | (distance & 0x3fffffff),
        [JUMP_ANY] = 0x81c04000,
        [CALL_ANY] = 0x9fc04000,
        [RETURN] = 0x81c3e008,
    };
    for (unsigned i = 0; i < SPARC_CELL; i++)
        bytes[i] = words[cell->kind] >> (24 - 8 * i);
}

static struct toy_insn insn_of(uint64_t address, const uint8_t *bytes, size_t size)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = hash * 257 + bytes[i] + 1;
    return (struct toy_insn){address, hash};
}

struct toy_insn toy_insn_of(const struct sky_block *block, unsigned index)
{
    return insn_of(sky_block_address(block, index), block->bytes + block->offsets[index],
                   sky_block_insn_size(block, index));
}

static void thread_execute(struct machine *machine, struct thread *thread, uint32_t index)
{
    uint8_t bytes[X86_CELL];
    const struct cell *cell = &machine->cells[index];
    uint32_t address = cell_address(machine, index),
             size = cell_address(machine, index + 1) - address;
    unsigned first = !machine->sparc && cell->kind == PAIR;
    (machine->sparc ? encode_sparc : encode_x86)(cell, index, bytes);
    if (first)
        assert_ok(SKY_VEC_PUSH(&thread->log->insns, insn_of(address, bytes, 1)));
    assert_ok(
        SKY_VEC_PUSH(&thread->log->insns, insn_of(address + first, bytes + first, size - first)));
    assert_ok(sky_runs_add(thread->runs, address, bytes, size));
    machine->left -= machine->left > 0;
}

static void thread_event(struct thread *thread, enum sky_event_kind kind)
{
    assert_ok(SKY_VEC_PUSH(&thread->log->events, thread->log->insns.count));
    assert_ok(sky_runs_event(thread->runs,
                             &(struct sky_event){.kind = kind, .time = thread->log->events.count}));
}

static uint32_t thread_destination(struct machine *machine, struct thread *thread,
                                   const struct cell *cell, uint32_t after)
{
    uint32_t anywhere = pick(machine, 4) ? cell->target : pick(machine, machine->plan->cells - 1);
    if ((cell->kind == CALL || cell->kind == CALL_ANY) && thread->depth < DEPTH)
        thread->stack[thread->depth++] = after;
    if (cell->kind == RETURN && thread->depth && pick(machine, 30))
        return thread->stack[--thread->depth];
    return cell->kind >= JUMP_ANY ? anywhere : cell->target;
}

static void thread_step(struct machine *machine, struct thread *thread)
{
    uint32_t index = thread->cell;
    struct cell cell = machine->cells[index];
    thread_execute(machine, thread, index);
    thread->cell = index + 1;
    if (cell.kind == SYSCALL && pick(machine, machine->plan->event_rate) < 100)
        thread_event(thread, SKY_EVENT_SYSCALL);
    if (cell.kind < IF)
        return;
    bool taken = cell.kind > IF_ANNUL || pick(machine, 8) < cell.salt % 8;
    uint32_t after = index + 1 + machine->sparc;
    thread->cell = taken ? thread_destination(machine, thread, &cell, after) : after;
    if (!machine->sparc || (cell.kind == IF_ANNUL && !taken))
        return;
    if (!pick(machine, machine->plan->event_rate)) {
        assert_ok(sky_runs_arrive(thread->runs, cell_address(machine, index + 1)));
        thread_event(thread, SKY_EVENT_INTERRUPT);
    }
    thread_execute(machine, thread, index + 1);
}

/* The jump also frees the thread from loops that have no way out. */
static void thread_disturb(struct machine *machine, struct thread *thread)
{
    unsigned choice = pick(machine, 16);
    if (choice < 8 && machine->plan->rewrites) {
        cell_invent(machine, (thread->cell + pick(machine, 8)) % machine->plan->cells);
        return;
    }
    if (choice < 14) {
        assert_ok(sky_runs_arrive(thread->runs, cell_address(machine, thread->cell)));
        thread_event(thread, SKY_EVENT_SIGNAL);
    } else if (choice == 14) {
        assert_ok(sky_runs_switch(thread->runs, machine->images[pick(machine, IMAGES)]));
        thread_event(thread, SKY_EVENT_EXEC);
    }
    thread->cell = pick(machine, machine->plan->cells - 1);
}

static void machine_describe(struct machine *machine, struct sky_writer *writer)
{
    assert_ok(sky_writer_property(writer, "source", "toy"));
    assert_ok(sky_writer_add_process(
        writer, &(struct sky_process){
                    .pid = 100, .parent = SKY_NONE, .command = "toy", .command_size = 4}));
    assert_ok(sky_writer_add_module(writer, &(struct sky_module){.path = "/toy"}));
    assert_ok(sky_writer_module_name(writer, 0, &(struct sky_name){.size = 64, .text = "start"}));
    for (unsigned i = 0; i < IMAGES; i++) {
        assert_ok(sky_image_open(writer, 0, machine->plan->arch, &machine->images[i]));
        assert_ok(
            sky_writer_mapping(writer, i, &(struct sky_mapping){.address = BASE, .size = 1 << 20}));
    }
}

void toy_run(struct toy *toy, const struct toy_plan *plan, const char *path)
{
    struct machine machine = {.plan = plan,
                              .random = plan->seed,
                              .left = plan->length,
                              .sparc = plan->arch == SKY_ARCH_SPARC64,
                              .cells = calloc(plan->cells, sizeof(struct cell))};
    struct thread threads[TOY_THREADS] = {0};
    struct sky_writer *writer;
    *toy = (struct toy){0};
    for (uint32_t i = 0; i < plan->cells; i++)
        cell_invent(&machine, i);
    assert_ok(sky_writer_create(path, &writer));
    machine_describe(&machine, writer);
    for (unsigned i = 0; i < plan->threads; i++) {
        threads[i].log = &toy->logs[i];
        assert_ok(sky_writer_add_thread(writer, &(struct sky_thread){.tid = 100 + i}));
        assert_ok(sky_runs_open(machine.images[0], i, &threads[i].runs));
        thread_event(&threads[i], SKY_EVENT_THREAD_START);
    }
    for (struct thread *thread = threads; machine.left; thread_step(&machine, thread)) {
        if (!pick(&machine, 500))
            thread = &threads[pick(&machine, plan->threads)];
        if (!pick(&machine, plan->event_rate))
            thread_disturb(&machine, thread);
    }
    for (unsigned i = 0; i < plan->threads; i++) {
        thread_event(&threads[i], SKY_EVENT_THREAD_EXIT);
        assert_ok(sky_runs_close(threads[i].runs));
    }
    for (unsigned i = 0; i < IMAGES; i++)
        sky_image_close(machine.images[i]);
    assert_ok(sky_writer_close(writer, NULL));
    free(machine.cells);
}

void toy_free(struct toy *toy)
{
    for (unsigned i = 0; i < TOY_THREADS; i++) {
        SKY_VEC_FREE(&toy->logs[i].insns);
        SKY_VEC_FREE(&toy->logs[i].events);
    }
}

void toy_expect(const struct toy_log *log, struct sky_cursor *cursor, uint64_t from, uint64_t to,
                uint64_t shift)
{
    uint64_t position = SKY_MIN(from, log->insns.count);
    size_t event = 0;
    while (event < log->events.count && log->events.items[event] < from)
        event++;
    struct sky_step steps[37];
    for (int count; (count = sky_cursor_read(cursor, steps, SKY_COUNT_OF(steps))) != 0;) {
        assert_ok(count);
        for (const struct sky_step *step = steps; step < steps + count; step++) {
            assert_int_equal(step->position + shift, position);
            if (step->event) {
                assert_true(event < log->events.count && position < to);
                assert_int_equal(log->events.items[event], position);
                assert_int_equal(step->event->time, ++event);
            }
            assert_true(position + step->count <= log->insns.count);
            for (unsigned i = 0; i < step->count; i++, position++) {
                struct toy_insn got = toy_insn_of(step->block, step->first + i),
                                ran = log->insns.items[position];
                if (got.address != ran.address || got.hash != ran.hash)
                    fail_msg("instruction %zu is at %#x, not %#x, or has other bytes",
                             (size_t)position, got.address, ran.address);
            }
        }
    }
    assert_int_equal(position, SKY_MIN(to, log->insns.count));
    assert_true(event == log->events.count || log->events.items[event] >= to);
}
