/* Prints the address of each instruction, and checks that blocks, seeks and events agree. */
#include <inttypes.h>
#include <string.h>

#include <skytrace/reader.h>

#include "check.h"

static int next_code(int (*next)(struct sky_reader *, struct sky_item *), struct sky_reader *reader,
                     struct sky_item *item)
{
    int more;

    while ((more = next(reader, item)) > 0 && item->event)
        ;
    CHECK(more >= 0);
    return more;
}

static void check_block(const struct sky_item *block, struct sky_reader *instructions)
{
    const struct sky_item_code *code = block->code;
    struct sky_item item = {0};
    uint32_t offset = 0;

    CHECK(code->instructions > 0);
    for (uint32_t i = 0; i < code->instructions; i++) {
        CHECK(next_code(sky_reader_next_instruction, instructions, &item));
        CHECK(item.position == block->position + i && item.code->instructions == 1);
        CHECK(item.code->address == code->address + offset);
        CHECK(memcmp(item.code->bytes, code->bytes + offset, item.code->size) == 0);
        CHECK(i + 1 == code->instructions || item.code->exit == SKY_EXIT_NONE);
        printf("%" PRIx64 "\n", item.code->address);
        offset += item.code->size;
    }
    CHECK(offset == code->size && item.code->exit == code->exit);
    CHECK(item.code->taken == code->taken && item.code->next == code->next);
    CHECK(!code->conditional || code->taken || code->next == code->address + code->size);
}

int main(int argc, char **argv)
{
    struct sky_reader *blocks;
    struct sky_reader *instructions;
    struct sky_item item;
    uint64_t middle = 0;
    uint64_t address = 0;
    long system_calls = 0;

    CHECK(argc == 2 && sky_reader_open(argv[1], &blocks) == 0);
    CHECK(sky_reader_open(argv[1], &instructions) == 0);
    while (next_code(sky_reader_next_block, blocks, &item)) {
        check_block(&item, instructions);
        system_calls += item.code->exit == SKY_EXIT_SYSCALL;
        if (item.position < 5000) {
            middle = item.position;
            address = item.code->address;
        }
    }
    CHECK(!next_code(sky_reader_next_instruction, instructions, &item));
    CHECK(system_calls > 0 && !sky_reader_incomplete(blocks));

    CHECK(sky_reader_seek(blocks, 0, middle) == 0 &&
          next_code(sky_reader_next_block, blocks, &item));
    CHECK(item.position == middle && item.code->address == address);
    CHECK(sky_reader_seek(blocks, 0, 0) == 0);
    while (sky_reader_next_event(blocks, &item) > 0)
        system_calls -= strcmp(item.event->kind, "system call") == 0;
    CHECK(system_calls == 0);
    CHECK(sky_reader_seek(blocks, 1, 0) < 0 && strstr(sky_last_error(), "no thread"));
    sky_reader_close(blocks);
    sky_reader_close(instructions);
    return 0;
}
