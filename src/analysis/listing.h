/* Lists what a thread ran, one line to an instruction or event. */
#pragma once

#include "query/query.h"

struct sky_listing;

struct sky_listing_options {
    bool addresses_only;
    bool source; /* a line of source wherever the flow enters one */
    bool bytes;  /* each instruction's encoding */
    bool times;  /* of the events */
    bool events_only;
};

/* Of the query's filter, only the function applies. */
int sky_listing_open(const struct sky_query *query, const struct sky_listing_options *options,
                     struct sky_out *out, struct sky_listing **listing);
void sky_listing_close(struct sky_listing *listing); /* accepts NULL */

/* Writes the range [from, to) of a thread. */
int sky_listing_range(struct sky_listing *listing, uint32_t thread, uint64_t from, uint64_t to);
/* Writes a thread's last `count` instructions. For true positions, measure the trace first. */
int sky_listing_tail(struct sky_listing *listing, uint32_t thread, uint64_t count);
/* How many instructions and events have been written. */
uint64_t sky_listing_lines(const struct sky_listing *listing);
