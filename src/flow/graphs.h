/* The graphs of the spaces that a cursor was in most recently. */
#pragma once

#include "flow/graph.h"

enum {
    SKY_KEPT_GRAPHS = 8
};

/* Zeroed at first, but for the trace. */
struct sky_graphs {
    struct sky_trace *trace;
    struct sky_audience audience;
    struct sky_graph *recent[SKY_KEPT_GRAPHS];
};

/* May flush and close other graphs, and the space's own if it is full. */
int sky_graphs_get(struct sky_graphs *graphs, uint32_t space, struct sky_graph **graph);

/* Whether sky_graphs_get() would give the same graph as last time. */
bool sky_graphs_stay(const struct sky_graphs *graphs, uint32_t space);

/* Reports the counts of all. */
int sky_graphs_flush(struct sky_graphs *graphs);

void sky_graphs_clear(struct sky_graphs *graphs);
