/*
 * Runs a gshare branch predictor over the first thread of a trace, and prints a line for each
 * interval: its instructions, conditional branches, mispredictions and calls.
 *
 *     branch_predictor TRACE INTERVAL
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <skytrace/reader.h>

enum {
    TABLE_SIZE = 1 << 14
};

struct predictor {
    uint8_t counters[TABLE_SIZE]; /* of two bits */
    uint64_t history;
};

struct figures {
    uint64_t instructions, branches, misses, calls;
};

static bool mispredicts(struct predictor *predictor, uint64_t address, bool taken)
{
    uint8_t *counter = &predictor->counters[(address ^ predictor->history) % TABLE_SIZE];
    bool predicted = *counter >= 2;

    *counter += taken ? *counter < 3 : -(*counter > 0);
    predictor->history = predictor->history << 1 | taken;
    return predicted != taken;
}

static void print_and_reset(struct figures *figures)
{
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", figures->instructions,
           figures->branches, figures->misses, figures->calls);
    *figures = (struct figures){0};
}

static int simulate(struct sky_reader *reader, uint64_t interval)
{
    static struct predictor predictor;
    struct figures figures = {0};
    struct sky_item item;
    int more;

    while ((more = sky_reader_next_block(reader, &item)) > 0) {
        const struct sky_item_code *code = item.code;

        if (!code)
            continue;
        /* A block's branch is at its end, so it belongs to the interval in which the block ends. */
        for (figures.instructions += code->instructions; figures.instructions > interval;) {
            uint64_t excess = figures.instructions - interval;

            figures.instructions = interval;
            print_and_reset(&figures);
            figures.instructions = excess;
        }
        figures.calls += code->exit == SKY_EXIT_CALL;
        if (code->conditional) {
            figures.branches++;
            figures.misses += mispredicts(&predictor, code->branch_address, code->taken);
        }
    }
    if (figures.instructions > 0)
        print_and_reset(&figures);
    return more;
}

int main(int argc, char **argv)
{
    uint64_t interval = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
    struct sky_reader *reader;

    if (interval == 0) {
        fprintf(stderr, "usage: %s TRACE INTERVAL\n", argv[0]);
        return 2;
    }
    if (sky_reader_open(argv[1], &reader) < 0 || simulate(reader, interval) < 0) {
        fprintf(stderr, "%s\n", sky_last_error());
        return 1;
    }
    if (sky_reader_incomplete(reader))
        fprintf(stderr, "the trace is incomplete: %s\n", sky_reader_incomplete(reader));
    sky_reader_close(reader);
    return 0;
}
