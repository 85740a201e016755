/* What surrounds a report's data: the files in page/, and D3. */
#pragma once

#include "base/out.h"

/* Writes all that comes before the data, a JSON value. SKY_ERR_UNSUPPORTED without D3. */
int sky_page_begin(struct sky_out *out);
void sky_page_end(struct sky_out *out);
