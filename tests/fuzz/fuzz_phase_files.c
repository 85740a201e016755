/* Reads the input as a file of signatures, and as the vectors of a shard. */
#include "fuzz.h"

#include <stdlib.h>

#include "analysis/phases/live.h"
#include "analysis/phases/print.h"
#include "export/simpoint.h"
#include "format/writer.h"

static void try_signatures(const uint8_t *data, size_t size)
{
    struct sky_live live = {0};
    struct sky_live_change change;

    if (sky_signatures_load(&live.known, fuzz_file(data, size)) == 0) {
        sky_signatures again = {0};

        /* What was read can be written, and read again. */
        if (sky_signatures_save(&live.known, fuzz_output()) < 0 ||
            sky_signatures_load(&again, fuzz_output()) < 0 || again.count != live.known.count)
            abort();
        SKY_VEC_FREE(&again);
        for (uint64_t i = 0; i < 3 * SKY_LIVE_WINDOW; i++)
            sky_live_add(&live, &(struct sky_code_place){"program", "main", 1, i}, i, &change);
    }
    sky_live_free(&live);
}

/* A part refers to a trace: this one has two threads, and nothing in them. */
static void open_trace(struct sky_query *query)
{
    struct sky_writer *writer;

    if (sky_writer_create(fuzz_output(), &writer) < 0)
        abort();
    sky_writer_add_process(writer, &(struct sky_process){.parent = SKY_NONE});
    sky_writer_add_thread(writer, &(struct sky_thread){.tid = 1});
    sky_writer_add_thread(writer, &(struct sky_thread){.tid = 2});
    sky_writer_add_space(writer, &(struct sky_space){.parent = SKY_NONE});
    if (sky_writer_close(writer, NULL) < 0 || sky_query_open(query, fuzz_output(), NULL) < 0)
        abort();
}

static void try_part(const uint8_t *data, size_t size)
{
    struct sky_query query;
    struct sky_vectors vectors = {0};
    struct sky_phases phases;
    struct sky_out out = {0};

    open_trace(&query);
    if (sky_vectors_read_part(&vectors, &query, data, size) == 0 &&
        vectors.list.vectors.count > 0 &&
        sky_vectors_classify(&vectors, &(struct sky_phase_options){0}, &phases) == 0) {
        sky_phases_print(&phases, query.trace, &out);
        sky_phases_print_json(&phases, query.trace, &out);
        sky_write_bbv(&vectors, &out);
        sky_phases_free(&phases);
    }
    sky_out_discard(&out);
    sky_vectors_free(&vectors);
    sky_query_close(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_signatures(data, size);
    try_part(data, size);
    return 0;
}
