/* cmocka, and what unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Fails with the library's message unless the call succeeds. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            fail_msg("%s: %s", #call, sky_error_message());                                        \
    } while (0)

/* The path of `name` in a directory that is removed at exit. It stays valid until then. */
const char *unit_path(const char *name);
