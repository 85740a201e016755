#include <skytrace/reader.h>

#include <stdlib.h>

#include "query/query.h"

enum {
    BATCH = 256
};

_Static_assert((int)SKY_EXIT_JUMP == SKY_BRANCH_JUMP && (int)SKY_EXIT_CALL == SKY_BRANCH_CALL &&
                   (int)SKY_EXIT_RETURN == SKY_BRANCH_RETURN &&
                   (int)SKY_EXIT_SYSCALL == SKY_BRANCH_SYSCALL &&
                   (int)SKY_EXIT_RESUME == SKY_BRANCH_RESUME,
               "the public names have the walk's values");

struct sky_reader {
    struct sky_query query;
    struct sky_cursor *cursor;
    struct sky_step steps[BATCH];
    int step, step_count;
    unsigned given; /* instructions of the current step */
    struct sky_item_code code;
    struct sky_item_event event;
};

int sky_reader_open(const char *path, struct sky_reader **reader)
{
    *reader = calloc(1, sizeof **reader);
    if (!*reader)
        return sky_fail_nomem();

    int result = sky_query_open(&(*reader)->query, path, NULL);

    if (result == 0)
        result = sky_cursor_open((*reader)->query.trace, &(*reader)->cursor);
    if (result == 0 && sky_reader_thread_count(*reader) > 0)
        result = sky_reader_seek(*reader, 0, 0);
    if (result < 0) {
        sky_reader_close(*reader);
        *reader = NULL;
    }
    return result;
}

void sky_reader_close(struct sky_reader *reader)
{
    if (!reader)
        return;
    sky_cursor_close(reader->cursor);
    sky_query_close(&reader->query);
    free(reader);
}

uint32_t sky_reader_thread_count(const struct sky_reader *reader)
{
    return sky_trace_thread_count(reader->query.trace);
}

static int check_thread(const struct sky_reader *reader, uint32_t thread)
{
    if (thread < sky_reader_thread_count(reader))
        return 0;
    return sky_fail(SKY_ERR_NOT_FOUND, "there is no thread number %u: the trace has %u", thread,
                    sky_reader_thread_count(reader));
}

int sky_reader_thread(const struct sky_reader *reader, uint32_t thread,
                      struct sky_thread_info *info)
{
    SKY_TRY(check_thread(reader, thread));

    const struct sky_thread *stored = sky_trace_thread(reader->query.trace, thread);
    const struct sky_process *process = sky_trace_process(reader->query.trace, stored->process);

    *info = (struct sky_thread_info){process ? process->pid : 0, stored->tid, stored->name};
    return 0;
}

int sky_reader_seek(struct sky_reader *reader, uint32_t thread, uint64_t position)
{
    SKY_TRY(check_thread(reader, thread));
    reader->step = reader->step_count = 0;
    reader->given = 0;
    return sky_cursor_seek(reader->cursor, thread, position, SKY_END);
}

static void give_event(struct sky_reader *reader, const struct sky_step *step,
                       struct sky_item *item)
{
    const struct sky_event *event = step->event;

    reader->event = (struct sky_item_event){sky_event_name(event->kind),
                                            event->time,
                                            event->values,
                                            event->data,
                                            event->data_size,
                                            event->chain,
                                            event->chain_size};
    *item = (struct sky_item){.position = step->position, .event = &reader->event};
    reader->step++;
}

static void give_code(struct sky_reader *reader, const struct sky_step *step, unsigned most,
                      struct sky_item *item)
{
    const struct sky_block *block = step->block;
    unsigned count = SKY_MIN(most, step->count - reader->given);
    unsigned first = step->first + reader->given;
    unsigned past = first + count;
    bool finished = reader->given + count == step->count;
    bool branches = step->branch != SKY_BRANCH_NONE && first <= block->branch_index &&
                    block->branch_index < past;

    reader->code = (struct sky_item_code){
        .address = sky_block_address(block, first),
        .bytes = block->bytes + block->offsets[first],
        .size = block->offsets[past] - block->offsets[first],
        .instructions = count,
        .exit = branches ? step->branch : SKY_EXIT_NONE,
        .branch_address = branches ? sky_block_address(block, block->branch_index) : 0,
        .next = finished ? step->next : sky_block_address(block, past),
        .conditional = branches && block->flags & SKY_INSN_CONDITIONAL,
        .indirect = branches && block->flags & SKY_INSN_INDIRECT,
        .taken = branches && step->taken};
    *item = (struct sky_item){.position = step->position + reader->given, .code = &reader->code};
    reader->given = finished ? 0 : reader->given + count;
    reader->step += finished;
}

/* Gives at most `most` instructions; for 0, only events. */
static int advance(struct sky_reader *reader, unsigned most, struct sky_item *item)
{
    for (;; reader->step++, reader->given = 0) {
        if (reader->step == reader->step_count) {
            int count = sky_cursor_read(reader->cursor, reader->steps, BATCH);

            if (count <= 0)
                return count;
            reader->step = 0;
            reader->step_count = count;
        }

        const struct sky_step *step = &reader->steps[reader->step];

        if (step->event)
            give_event(reader, step, item);
        else if (most > 0)
            give_code(reader, step, most, item);
        else
            continue;
        return 1;
    }
}

int sky_reader_next_block(struct sky_reader *reader, struct sky_item *item)
{
    return advance(reader, UINT16_MAX, item);
}

int sky_reader_next_instruction(struct sky_reader *reader, struct sky_item *item)
{
    return advance(reader, 1, item);
}

int sky_reader_next_event(struct sky_reader *reader, struct sky_item *item)
{
    return advance(reader, 0, item);
}

int sky_reader_symbol(struct sky_reader *reader, uint64_t address, struct sky_symbol_info *info)
{
    struct sky_place place = sky_cursor_place(reader->cursor);
    struct sky_location location;

    if (reader->step_count == 0)
        return sky_fail(SKY_ERR_USAGE,
                        "read an item first: an address means nothing without its process");
    SKY_TRY(sky_symbols_locate(reader->query.symbols, place.space, place.generation, address,
                               &location));
    *info = (struct sky_symbol_info){location.function->name, location.function->module_name,
                                     location.offset};
    return 0;
}

const char *sky_reader_incomplete(const struct sky_reader *reader)
{
    return sky_trace_incomplete(reader->query.trace);
}
