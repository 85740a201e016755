#include "base/util.h"

/* OpenCSD, the only C++ here, never frees the 32 bytes in which it wraps our callback. */
SKY_EXPORT const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:operator new";
}
