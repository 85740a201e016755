/*
 * Errors. A function that fails returns a negative code and leaves a message for its thread,
 * written for the user: it names the cause, starts in lower case and has no final stop.
 */
#pragma once

#include "base/util.h"

enum sky_error {
    SKY_ERR_INTERNAL = -1,     /* a bug in skytrace */
    SKY_ERR_USAGE = -2,        /* the caller asked for something that makes no sense */
    SKY_ERR_NOMEM = -3,        /* out of memory */
    SKY_ERR_SYSTEM = -4,       /* a system call failed; errno is kept */
    SKY_ERR_FORMAT = -5,       /* the input is not of the expected kind */
    SKY_ERR_VERSION = -6,      /* the input comes from a newer version */
    SKY_ERR_DAMAGED = -7,      /* the input contradicts itself */
    SKY_ERR_TRUNCATED = -8,    /* the input ends early */
    SKY_ERR_LIMIT = -9,        /* past a stated limit */
    SKY_ERR_UNSUPPORTED = -10, /* valid, but not something that this build or machine can do */
    SKY_ERR_NOT_FOUND = -11,   /* no such thread, function, module... */
};

enum {
    SKY_ERROR_SIZE = 1024
};

/* Each sets the message and returns the code. Arguments may include the previous message. */
int sky_fail(int code, const char *format, ...) SKY_PRINTF(2, 3);
/* SKY_ERR_SYSTEM, with ": " and errno's description appended. */
int sky_fail_errno(const char *format, ...) SKY_PRINTF(1, 2);
int sky_fail_nomem(void);

/* The message of this thread's last failure. */
const char *sky_error_message(void);
/* Where the message lives. Exported, so that loaded modules share it with their host. */
SKY_EXPORT char *sky_error_buffer(void);

/* Returns from the calling function if `call` fails. */
#define SKY_TRY(call)                                                                              \
    do {                                                                                           \
        int sky_try_result = (call);                                                               \
        if (SKY_UNLIKELY(sky_try_result < 0))                                                      \
            return sky_try_result;                                                                 \
    } while (0)
