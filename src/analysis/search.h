/* Finds the next or previous time that a thread entered a function, a source line or an address. */
#pragma once

#include "query/query.h"

enum sky_direction {
    SKY_FORWARD,
    SKY_BACKWARD
};

/*
 * `what` is FILE:LINE (FILE being the end of a path), 0xADDRESS, or a function as for
 * sky_function_matches(). Looks from `*position` on, or before it. Returns 1 and sets the position,
 * 0 if there is no such run, or an error. Going backward needs a measured thread.
 */
int sky_search(const struct sky_query *query, uint32_t thread, const char *what,
               enum sky_direction direction, uint64_t *position);
