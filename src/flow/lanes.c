#include "flow/lanes.h"

enum {
    SOLO_CHUNKS = 8
};

static void lanes_release(struct sky_lanes *lanes, unsigned lane)
{
    struct sky_cursor *cursor = lanes->cursors[lane];
    for (lanes->busy--; lane < lanes->busy; lane++)
        lanes->cursors[lane] = lanes->cursors[lane + 1];
    lanes->cursors[lane] = cursor;
}

/* Takes plain steps until the lane can stride again, or is done. */
static int lanes_tend(struct sky_lanes *lanes, unsigned lane)
{
    int status = sky_cursor_prepare_stride(lanes->cursors[lane], lanes->counter != NULL);
    if (status == 0)
        lanes_release(lanes, lane);
    return status;
}

static bool lanes_agree(const struct sky_lanes *lanes)
{
    const struct sky_walk *first = &lanes->cursors[0]->walk;
    for (unsigned i = 1; i < lanes->busy; i++) {
        const struct sky_change *changes;
        uint32_t from = first->control.segment.generation,
                 to = lanes->cursors[i]->walk.control.segment.generation;
        if (from != to && sky_code_changes(first->graph->code, from, to, &changes))
            return false;
    }
    return true;
}

/* Works until at most `busy` lanes are in use. */
static int lanes_run(struct sky_lanes *lanes, unsigned busy)
{
    while (lanes->busy > busy) {
        struct sky_walk *walks[SKY_LANES];
        if (!lanes->solo && !lanes_agree(lanes))
            lanes->solo = SOLO_CHUNKS;
        for (unsigned i = 0; i < lanes->busy; i++)
            walks[i] = &lanes->cursors[i]->walk;
        SKY_TRY(sky_graph_set_generation(walks[0]->graph, walks[0]->control.segment.generation));
        int lane = sky_stride_lanes(walks, lanes->solo ? 1 : lanes->busy, lanes->cursors[0]->to,
                                    lanes->counter != NULL);
        SKY_TRY(lane);
        SKY_TRY(lanes_tend(lanes, lane));
    }
    return 0;
}

static bool lanes_admit(const struct sky_lanes *lanes, const struct sky_cursor *source)
{
    const struct sky_chunk *chunk = sky_trace_chunk(source->walk.trace, source->chunk);
    return !lanes->busy || (!lanes->solo && lanes->cursors[0]->walk.packed == chunk->packed &&
                            sky_graphs_stay(&source->graphs, chunk->space));
}

static int lanes_add(struct sky_lanes *lanes, struct sky_cursor *source)
{
    if (!lanes_admit(lanes, source))
        SKY_TRY(lanes_run(lanes, 0));
    lanes->solo -= lanes->solo > 0;
    struct sky_cursor **cursor = &lanes->cursors[lanes->busy];
    if (!*cursor)
        SKY_TRY(sky_cursor_open(source->walk.trace, cursor));
    if (lanes->counter)
        source->graphs.audience.counter = *lanes->counter;
    (*cursor)->walk.graphs = &source->graphs;
    sky_cursor_select(*cursor, source->chunk, 1, source->walk.pace.position, source->from,
                      source->to);
    (*cursor)->keeps_lengths = true;
    SKY_TRY(lanes_tend(lanes, lanes->busy++));
    return lanes_run(lanes, SKY_LANES - 1);
}

int sky_lanes_add(struct sky_lanes *lanes, struct sky_cursor *source)
{
    int status = lanes_add(lanes, source);
    lanes->failed = status < 0;
    return status;
}

int sky_lanes_finish(struct sky_lanes *lanes, struct sky_cursor *source)
{
    int status = lanes->failed ? 0 : lanes_run(lanes, 0);
    for (unsigned i = 0; i < SKY_LANES; i++)
        sky_cursor_close(lanes->cursors[i]);
    return status < 0 || lanes->failed ? status : sky_graphs_flush(&source->graphs);
}
