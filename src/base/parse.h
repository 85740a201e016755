/* Numbers as people write them. Each takes the whole string and returns 0 or SKY_ERR_USAGE. */
#pragma once

#include "base/error.h"

/* 1234, 1,234, 1_234, 0x4d2, or with k, M, G or T (powers of 1000, either case): 10M, 1.5g. */
int sky_parse_count(const char *text, uint64_t *count);
/* Seconds, or with ns, us, ms, s, m or h: 2, 0.5, 100ms. */
int sky_parse_duration(const char *text, uint64_t *nanoseconds);
/* A finite number that is not negative; a final % divides it by 100. */
int sky_parse_real(const char *text, double *value);
/* Hexadecimal, in either case, with or without 0x. */
int sky_parse_hex(const char *text, uint64_t *value);
