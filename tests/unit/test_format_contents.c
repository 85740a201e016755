/* What is written is read back, before and after packing. */
#include <string.h>

#include "flow/pack.h"
#include "format/builder.h"
#include "unit.h"

static struct sky_writer *start_trace(void)
{
    struct sky_writer *writer;
    assert_ok(sky_writer_create(unit_path("trace"), &writer));
    assert_int_equal(
        sky_writer_add_process(writer, &(struct sky_process){.pid = 10, .parent = SKY_NONE}), 0);
    assert_int_equal(sky_writer_add_thread(writer, &(struct sky_thread){.tid = 10}), 0);
    assert_int_equal(sky_writer_add_space(writer, &(struct sky_space){.parent = SKY_NONE}), 0);
    return writer;
}

static void finish_and_check(struct sky_writer *writer, void (*check)(struct sky_trace *trace))
{
    assert_ok(sky_writer_close(writer, NULL));
    for (int packed = 0; packed < 2; packed++) {
        struct sky_trace *trace;
        assert_ok(sky_trace_open(unit_path("trace"), &trace));
        check(trace);
        assert_null(sky_trace_damage(trace));
        assert_ok(
            sky_pack(trace, unit_path("trace"), &(struct sky_pack_options){.level = 1}, NULL));
        sky_trace_close(trace);
    }
}

static void check_objects(struct sky_trace *trace)
{
    const struct sky_process *child = sky_trace_process(trace, 1);
    assert_false(sky_trace_process(trace, 0)->exited);
    assert_int_equal(sky_trace_process(trace, 0)->parent, SKY_NONE);
    assert_true(child->pid == 11 && child->parent == 0 && child->exited && child->status == 256);
    assert_int_equal(child->command_size, 6);
    assert_memory_equal(child->command, "ls\0-l", 6);
    assert_null(sky_trace_process(trace, 2));
    assert_string_equal(sky_trace_thread(trace, 0)->name, "");
    assert_string_equal(sky_trace_thread(trace, 1)->name, "worker");
    assert_int_equal(sky_trace_thread(trace, 1)->process, 1);
    assert_int_equal(sky_trace_thread_length(trace, 1), 0);
    assert_int_equal(sky_trace_space(trace, 1)->kernel_start, 1ULL << 63);
    assert_int_equal(sky_trace_space(trace, 1)->arch, SKY_ARCH_RISCV64);
    assert_int_equal(sky_trace_module_count(trace), 2);
    assert_memory_equal(sky_trace_module(trace, 0)->build_id, "\1\2", 2);
    assert_int_equal(sky_trace_module(trace, 0)->loads[0].address, 0x401000);
    assert_string_equal(sky_trace_find_module_name(trace, 1, 0x1f)->text, "main");
    assert_null(sky_trace_find_module_name(trace, 1, 0x20));
    assert_null(sky_trace_find_module_name(trace, 0, 0x1f));
    assert_string_equal(sky_trace_property(trace, "source"), "second");
    assert_null(sky_trace_property(trace, "other"));
    assert_string_equal(sky_trace_incomplete(trace), "first");
}

static void test_objects(void **state)
{
    (void)state;
    struct sky_writer *writer = start_trace();
    struct sky_module module = {.path = "/bin/ls", .build_id = {1, 2}, .build_id_size = 2};
    assert_int_equal(
        sky_writer_add_process(
            writer, &(struct sky_process){.pid = 11, .command = "sh", .command_size = 3}),
        1);
    assert_int_equal(sky_writer_add_thread(writer, &(struct sky_thread){1, 11, "sh"}), 1);
    assert_ok(sky_writer_add_space(
        writer, &(struct sky_space){1, SKY_ARCH_RISCV64, SKY_NONE, 0, 0, 1ULL << 63}));
    assert_int_equal(sky_writer_add_module(writer, &module), 0);
    assert_ok(sky_writer_flush(writer));
    assert_int_equal(sky_writer_add_module(writer, &(struct sky_module){.path = "/bin/ls"}), 1);
    module.loads = &(struct sky_load){0x1000, 0x401000, 0x500};
    module.load_count = 1;
    assert_int_equal(sky_writer_add_module(writer, &module), 0);
    assert_ok(sky_writer_module_name(writer, 1, &(struct sky_name){0x10, 0x10, 0, "main"}));
    assert_ok(sky_writer_set_command(writer, 1, "ls\0-l", 6));
    assert_ok(sky_writer_set_status(writer, 1, 256));
    assert_ok(sky_writer_set_thread_name(writer, 1, "worker"));
    assert_ok(sky_writer_property(writer, "source", "first"));
    assert_ok(sky_writer_property(writer, "source", "second"));
    assert_ok(sky_writer_incomplete(writer, "first"));
    assert_ok(sky_writer_incomplete(writer, "second"));
    finish_and_check(writer, check_objects);
}

static const struct sky_event events[] = {
    {.kind = SKY_EVENT_SIGNAL_RETURN},
    {.kind = SKY_EVENT_SYSCALL,
     .time = UINT64_MAX,
     .syscall = {1, {2, 0, UINT64_MAX, 1ULL << 63, 0, 7}}},
    {.kind = SKY_EVENT_SYSCALL_RESULT, .time = 5, .result = {-2}},
    {.kind = SKY_EVENT_TEXT_POKE, .poke = {0x1000, 1}, .data = "\x90\xcc", .data_size = 2},
    {.kind = SKY_EVENT_SAMPLE,
     .time = 9,
     .sample = {0x1000, 250, SKY_MODE_KERNEL, 3},
     .chain = (const uint64_t[]){UINT64_MAX, 1, 0x2000},
     .chain_size = 3},
};

static void check_events(struct sky_trace *trace)
{
    struct sky_cursor *cursor;
    struct sky_step step;
    assert_ok(sky_cursor_open(trace, &cursor));
    assert_ok(sky_cursor_seek(cursor, 0, 0, SKY_END));
    for (size_t i = 0; i < SKY_COUNT_OF(events); i++) {
        assert_int_equal(sky_cursor_next(cursor, &step), 1);
        assert_int_equal(sky_cursor_place(cursor).generation, i / 2);
        assert_int_equal(step.event->kind, events[i].kind);
        assert_int_equal(step.event->time, events[i].time);
        assert_memory_equal(step.event->values, events[i].values, sizeof events[i].values);
        assert_int_equal(step.event->data_size, events[i].data_size);
        assert_memory_equal(step.event->data, events[i].data, events[i].data_size);
        assert_int_equal(step.event->chain_size, events[i].chain_size);
        assert_memory_equal(step.event->chain, events[i].chain,
                            events[i].chain_size * sizeof(uint64_t));
    }
    assert_int_equal(sky_cursor_next(cursor, &step), 0);
    sky_cursor_close(cursor);
}

static void test_events(void **state)
{
    (void)state;
    struct sky_writer *writer = start_trace();
    struct sky_builder *builder;
    assert_ok(sky_builder_open(writer, 0, 0, &builder));
    for (size_t i = 0; i < SKY_COUNT_OF(events); i++) {
        sky_builder_generation(builder, i / 2);
        sky_builder_event(builder, &events[i]);
        sky_builder_event(builder, &(struct sky_event){.kind = SKY_EVENT_KIND_COUNT, .time = 77});
    }
    assert_ok(sky_builder_close(builder));
    finish_and_check(writer, check_events);
}

static void test_checkpoints_are_not_copied(void **state)
{
    (void)state;
    struct sky_pack_options options = {.checkpoints = {"stacks", 6}};
    assert_ok(sky_writer_close(start_trace(), NULL));
    for (int round = 0; round < 3; round++) {
        struct sky_trace *trace;
        assert_ok(sky_trace_open(unit_path("trace"), &trace));
        assert_int_equal(sky_trace_checkpoints(trace).size, round == 1 ? 6 : 0);
        assert_memory_equal(sky_trace_checkpoints(trace).data, "stacks", round == 1 ? 6 : 0);
        assert_ok(sky_pack(trace, unit_path("trace"), round ? NULL : &options, NULL));
        sky_trace_close(trace);
    }
}

/* Overlapping ranges in three spaces, each forked from the one before. */
enum {
    SPACES = 3,
    LAYERS = 90,
    EXTENT = 700,
    FORK_STEP = 4,
    GENERATIONS = 16
};

static struct layer {
    uint32_t space, generation;
    uint64_t start, size;
} layers[LAYERS];

/* The rule, spelt out. */
static int layer_at(uint32_t space, uint32_t generation, uint64_t address)
{
    int newest = -1, oldest = -1;
    for (int i = 0; i < LAYERS; i++) {
        const struct layer *layer = &layers[i];
        if (address - layer->start >= layer->size || layer->space > space ||
            (layer->space < space && layer->generation > (layer->space + 1) * FORK_STEP))
            continue;
        if (layer->generation <= generation &&
            (newest < 0 || layer->generation >= layers[newest].generation))
            newest = i;
        if (oldest < 0 || layer->generation < layers[oldest].generation)
            oldest = i;
    }
    return newest < 0 ? oldest : newest;
}

static void check_address(struct sky_trace *trace, uint32_t space, uint32_t generation,
                          uint64_t address)
{
    int expected = layer_at(space, generation, address);
    const struct sky_mapping *mapping = sky_trace_find_mapping(trace, space, generation, address);
    const struct sky_name *name = sky_trace_find_space_name(trace, space, generation, address);
    uint8_t bytes[2];
    size_t size = sky_trace_read_code(trace, space, generation, address, bytes, sizeof bytes);
    assert_int_equal(mapping ? (int)mapping->offset : -1, expected);
    assert_int_equal(name ? (int)strlen(name->text) : -1, expected);
    assert_int_equal(size ? bytes[0] : -1, expected);
    if (size)
        assert_int_equal(size > 1 ? bytes[1] : -1, layer_at(space, generation, address + 1));
}

static void check_layers(struct sky_trace *trace)
{
    for (uint32_t space = 0; space < SPACES; space++)
        for (uint32_t generation = space * FORK_STEP; generation < GENERATIONS; generation++)
            for (uint64_t address = 0; address < EXTENT + 100; address++)
                check_address(trace, space, generation, address);
}

static void test_the_newest_layer_wins(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        struct sky_writer *writer = start_trace();
        uint64_t random = seed;
        for (uint32_t space = 1; space < SPACES; space++)
            assert_ok(sky_writer_add_space(
                writer,
                &(struct sky_space){.parent = space - 1, .parent_generation = space * FORK_STEP}));
        for (uint32_t i = 0; i < LAYERS; i++) {
            struct layer *layer = &layers[i];
            char bytes[LAYERS + 1] = "";
            layer->space = i / (LAYERS / SPACES);
            layer->generation = layer->space * FORK_STEP + sky_random(&random) % 7;
            layer->start = sky_random(&random) % EXTENT;
            layer->size = 1 + sky_random(&random) % (seed * LAYERS / 3);
            memset(bytes, 'x', i);
            assert_ok(sky_writer_space_name(
                writer, layer->space,
                &(struct sky_name){layer->start, layer->size, layer->generation, bytes}));
            assert_ok(sky_writer_mapping(
                writer, layer->space,
                &(struct sky_mapping){layer->start, layer->size, i, SKY_NONE, layer->generation}));
            memset(bytes, (int)i, layer->size);
            assert_ok(sky_writer_code(writer, layer->space, layer->generation, layer->start, bytes,
                                      layer->size));
            if (i % 7 == 0)
                assert_ok(sky_writer_flush(writer));
        }
        finish_and_check(writer, check_layers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_objects),
        cmocka_unit_test(test_events),
        cmocka_unit_test(test_checkpoints_are_not_copied),
        cmocka_unit_test(test_the_newest_layer_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
