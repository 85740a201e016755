/* Writing untrusted names so that they stay text, and numbers so that people can read them. */
#pragma once

#include "base/out.h"

/*
 * For terminals and line-based files: control characters, direction overrides and bytes that are
 * not UTF-8 become \xNN. Returns the number of characters written.
 */
size_t sky_out_safe(struct sky_out *out, const char *text);
size_t sky_out_safe_bytes(struct sky_out *out, const char *text, size_t size);
/* The same, padded with spaces to `width`. */
void sky_out_safe_padded(struct sky_out *out, const char *text, size_t width);
/* A quoted JSON string. It also escapes <, > and &, so it is safe inside a <script>. */
void sky_out_json(struct sky_out *out, const char *text);
/* One word of a command line, quoted for a shell if it needs that. */
void sky_out_shell_word(struct sky_out *out, const char *word);

/* A short string returned by value: printf("%s", sky_grouped(n).text). */
struct sky_label {
    char text[32];
};

struct sky_label sky_grouped(uint64_t value);          /* 1,234,567 */
struct sky_label sky_human_count(uint64_t value);      /* 1.23M */
struct sky_label sky_human_size(uint64_t bytes);       /* 1.23 MB */
struct sky_label sky_human_time(uint64_t nanoseconds); /* 1.23 ms */
/* SIGSEGV, or "signal 40"; by this machine's numbering. */
struct sky_label sky_signal_name(int number);
