#include <skytrace/error.h>

#include "base/error.h"

const char *sky_last_error(void)
{
    return sky_error_message();
}
