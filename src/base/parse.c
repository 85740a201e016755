#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *suffix;
    uint64_t factor;
};

/* Whether `text` is at a separator with exactly three digits after it. */
static bool parse_at_group(const char *text)
{
    return (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3;
}

/* Reads a decimal number with one of `units`, exactly. The result must be a whole number. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
    unsigned __int128 digits = 0;
    uint64_t divisor = 1;
    bool fraction = false;
    if (!isdigit((uint8_t)text[*text == '.']))
        return false;
    for (;; text++) {
        if (isdigit((uint8_t)*text)) {
            digits = digits * 10 + (*text - '0');
            divisor *= fraction ? 10 : 1;
            if (digits > UINT64_MAX || divisor > UINT64_MAX / 10)
                return false;
        } else if (*text == '.' && !fraction) {
            fraction = true;
        } else if (fraction || !parse_at_group(text)) {
            break;
        }
    }
    while (units->suffix && strcasecmp(text, units->suffix) != 0)
        units++;
    digits *= units->factor;
    if (!units->suffix || digits % divisor || digits / divisor > UINT64_MAX)
        return false;
    *result = (uint64_t)(digits / divisor);
    return true;
}

int sky_parse_count(const char *text, uint64_t *count)
{
    static const struct unit units[] = {
        {"", 1}, {"k", 1000}, {"m", 1000000}, {"g", 1000000000}, {"t", 1000000000000}, {0},
    };
    if (strncasecmp(text, "0x", 2) == 0)
        return sky_parse_hex(text, count);
    if (!parse_scaled(text, units, count))
        return sky_fail(SKY_ERR_USAGE, "'%s' is not a count such as 500, 10M or 1.5g", text);
    return 0;
}

int sky_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"ns", 1},         {"us", 1000},       {"ms", 1000000},      {"", 1000000000},
        {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000}, {0},
    };
    if (!parse_scaled(text, units, nanoseconds))
        return sky_fail(SKY_ERR_USAGE, "'%s' is not a time such as 2, 100ms or 5m", text);
    return 0;
}

int sky_parse_real(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    if (end == text || !isfinite(*value) || *value < 0 || (*end && strcmp(end, "%") != 0))
        return sky_fail(SKY_ERR_USAGE, "'%s' is not a number such as 0.5 or 1%%", text);
    if (*end)
        *value /= 100;
    return 0;
}

int sky_parse_hex(const char *text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 16);
    if (!isxdigit((uint8_t)*text) || *end || errno)
        return sky_fail(SKY_ERR_USAGE, "'%s' is not a 64-bit hexadecimal number", text);
    return 0;
}
