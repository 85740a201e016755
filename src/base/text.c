#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NOT_UTF8 = -1
};

/* Decodes one character and returns its length. A bad byte gives NOT_UTF8 and length 1. */
static size_t text_decode(const char *text, size_t size, int32_t *character)
{
    static const int32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = text[0];
    *character = lead < 0x80 ? lead : NOT_UTF8;
    if (lead < 0xc0 || lead > 0xf4)
        return 1;
    size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    int32_t value = lead & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if (i == size || (text[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (text[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 1;
    *character = value;
    return length;
}

static bool text_is_printable(int32_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return !control && !reorders;
}

size_t sky_out_safe_bytes(struct sky_out *out, const char *text, size_t size)
{
    size_t width = 0;
    while (width < size && text[width] >= ' ' && text[width] <= '~')
        width++;
    sky_out_bytes(out, text, width);
    for (size_t at = width, length; at < size; at += length) {
        int32_t character;
        length = text_decode(text + at, size - at, &character);
        if (text_is_printable(character)) {
            sky_out_bytes(out, text + at, length);
            width++;
            continue;
        }
        for (size_t i = 0; i < length; i++)
            sky_out_printf(out, "\\x%02x", (uint8_t)text[at + i]);
        width += 4 * length;
    }
    return width;
}

size_t sky_out_safe(struct sky_out *out, const char *text)
{
    return sky_out_safe_bytes(out, text, strlen(text));
}

void sky_out_safe_padded(struct sky_out *out, const char *text, size_t width)
{
    size_t written = sky_out_safe(out, text);
    if (written < width)
        sky_out_repeat(out, ' ', width - written);
}

void sky_out_json(struct sky_out *out, const char *text)
{
    sky_out_char(out, '"');
    for (size_t at = 0, size = strlen(text), length; at < size; at += length) {
        int32_t character;
        length = text_decode(text + at, size - at, &character);
        if (character == NOT_UTF8)
            sky_out_printf(out, "\\\\x%02x", (uint8_t)text[at]);
        else if (character == '"' || character == '\\')
            sky_out_printf(out, "\\%c", character);
        else if (!text_is_printable(character) || character == '<' || character == '>' ||
                 character == '&')
            sky_out_printf(out, "\\u%04x", (unsigned)character);
        else
            sky_out_bytes(out, text + at, length);
    }
    sky_out_char(out, '"');
}

void sky_out_shell_word(struct sky_out *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        sky_out_text(out, word);
        return;
    }
    sky_out_char(out, '\'');
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
        sky_out_safe_bytes(out, word, quote - word);
        sky_out_text(out, "'\\''");
    }
    sky_out_safe(out, word);
    sky_out_char(out, '\'');
}

struct sky_label sky_grouped(uint64_t value)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    struct sky_label label = {{0}};
    for (int i = 0, at = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            label.text[at++] = ',';
        label.text[at++] = digits[i];
    }
    return label;
}

/* Three significant digits, in units that step by 1000. */
static struct sky_label text_scaled(uint64_t value, const char *const *units, size_t unit_count)
{
    double scaled = (double)value;
    size_t unit = 0;
    for (; scaled >= 999.5 && unit + 1 < unit_count; unit++)
        scaled /= 1000;
    int decimals = unit ? (scaled < 9.995) + (scaled < 99.95) : 0;
    struct sky_label label;
    snprintf(label.text, sizeof label.text, "%.*f%s", decimals, scaled, units[unit]);
    return label;
}

struct sky_label sky_human_count(uint64_t value)
{
    static const char *const units[] = {"", "k", "M", "G", "T"};
    return text_scaled(value, units, SKY_COUNT_OF(units));
}

struct sky_label sky_human_size(uint64_t bytes)
{
    static const char *const units[] = {" B", " kB", " MB", " GB", " TB"};
    return text_scaled(bytes, units, SKY_COUNT_OF(units));
}

struct sky_label sky_human_time(uint64_t nanoseconds)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};
    return text_scaled(nanoseconds, units, SKY_COUNT_OF(units));
}

struct sky_label sky_signal_name(int number)
{
    struct sky_label label;
    const char *name = sigabbrev_np(number);
    if (name)
        snprintf(label.text, sizeof label.text, "SIG%s", name);
    else
        snprintf(label.text, sizeof label.text, "signal %d", number);
    return label;
}
