#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *sky_error_buffer(void)
{
    static _Thread_local char message[SKY_ERROR_SIZE];
    return message;
}

const char *sky_error_message(void)
{
    return sky_error_buffer();
}

static SKY_PRINTF(1, 0) void error_set(const char *format, va_list arguments)
{
    char message[SKY_ERROR_SIZE];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(sky_error_buffer(), message, strlen(message) + 1);
}

int sky_fail(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_set(format, arguments);
    va_end(arguments);
    return code;
}

int sky_fail_errno(const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    error_set(format, arguments);
    va_end(arguments);
    sky_fail(SKY_ERR_SYSTEM, "%s: %s", sky_error_message(), strerror(cause));
    errno = cause;
    return SKY_ERR_SYSTEM;
}

int sky_fail_nomem(void)
{
    return sky_fail(SKY_ERR_NOMEM, "out of memory");
}
