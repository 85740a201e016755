#include "base/progress.h"
#include "export/champsim/compressor.h"
#include "export/champsim/record.h"
#include "flow/accesses.h"
#include "flow/cursor.h"

enum {
    CHAMPSIM_BATCH = 4096
};

struct champsim {
    struct sky_trace *trace;
    struct sky_champsim_export *job;
    struct sky_cursor *cursor;
    struct sky_accesses *accesses; /* NULL without data addresses */
    struct compressor compressor;
    struct sky_insn_table operations;
    size_t count;
    struct champsim_record records[CHAMPSIM_BATCH];
};

/* A record has room for the first few accesses only: of a string, that is its first element. */
static int champsim_add_memory(struct champsim *writer, uint64_t position,
                               struct champsim_record *record)
{
    const struct sky_access *accesses;
    int count = sky_accesses_at(writer->accesses, writer->job->thread, position, &accesses);
    size_t loads = 0, stores = 0;
    for (int i = 0; i < count; i++) {
        if ((accesses[i].direction & SKY_ACCESS_READ) && loads < SKY_COUNT_OF(record->loads))
            record->loads[loads++] = accesses[i].address;
        if ((accesses[i].direction & SKY_ACCESS_WRITE) && stores < SKY_COUNT_OF(record->stores))
            record->stores[stores++] = accesses[i].address;
    }
    return count;
}

static int champsim_flush(struct champsim *writer, bool last)
{
    size_t count = writer->count;
    writer->count = 0;
    writer->job->instructions += count;
    sky_progress_step(count);
    return compressor_write(&writer->compressor, writer->records,
                            count * sizeof(struct champsim_record), last);
}

static int champsim_add_step(struct champsim *writer, const struct sky_step *step)
{
    struct sky_block *block = step->block;
    const struct champsim_operation *operations = sky_insn_table_find(&writer->operations, block);
    if (!operations)
        return SKY_ERR_UNSUPPORTED;
    for (unsigned i = 0; i < step->count; i++) {
        if (writer->count == CHAMPSIM_BATCH)
            SKY_TRY(champsim_flush(writer, false));
        struct champsim_record *record = &writer->records[writer->count++];
        *record = (struct champsim_record){.ip = sky_block_address(block, step->first + i),
                                           .operation = operations[step->first + i]};
        if (writer->accesses)
            SKY_TRY(champsim_add_memory(writer, step->position + i, record));
    }
    writer->records[writer->count - 1].operation.branch_taken = step->taken;
    return 0;
}

static int champsim_run(struct champsim *writer, struct sky_out *out)
{
    struct sky_champsim_export *job = writer->job;
    SKY_TRY(compressor_open(&writer->compressor, job->compression, out));
    if (sky_trace_has_accesses(writer->trace))
        SKY_TRY(sky_accesses_open(writer->trace, &writer->accesses));
    SKY_TRY(sky_cursor_open(writer->trace, &writer->cursor));
    SKY_TRY(sky_cursor_seek(writer->cursor, job->thread, job->from, job->to));
    uint64_t length = sky_trace_thread_length(writer->trace, job->thread);
    sky_progress_begin("exporting", SKY_MIN(job->to, length) - job->from);
    struct sky_step step;
    for (int status; (status = sky_cursor_next(writer->cursor, &step));) {
        SKY_TRY(status);
        if (step.block)
            SKY_TRY(champsim_add_step(writer, &step));
        else
            job->gaps += step.event->kind == SKY_EVENT_GAP && step.position > job->from;
    }
    return champsim_flush(writer, true);
}

int sky_export_champsim(struct sky_trace *trace, struct sky_champsim_export *job,
                        struct sky_out *out)
{
    struct champsim *writer = calloc(1, sizeof *writer);
    if (!writer)
        return sky_fail_nomem();
    writer->trace = trace;
    writer->job = job;
    writer->operations = (struct sky_insn_table){.trace = trace,
                                                 .describe = champsim_describe,
                                                 .item_size = sizeof(struct champsim_operation)};
    int result = champsim_run(writer, out);
    sky_progress_end();
    compressor_close(&writer->compressor);
    sky_accesses_close(writer->accesses);
    sky_cursor_close(writer->cursor);
    sky_insn_table_free(&writer->operations);
    free(writer);
    return result;
}
