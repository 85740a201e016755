/* Unless it says otherwise, a function that fails returns a negative number. */
#ifndef SKYTRACE_ERROR_H
#define SKYTRACE_ERROR_H

#include <skytrace/api.h>

/* Why this thread's last failing call failed. The text is overwritten by its next failure. */
SKY_API const char *sky_last_error(void);

#endif
