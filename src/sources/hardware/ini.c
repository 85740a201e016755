#include "sources/hardware/ini.h"

#include <ctype.h>
#include <string.h>

#include "base/lines.h"
#include "base/parse.h"

enum {
    INI_MAX_ENTRIES = 4096
};

/* Cuts off a comment that starts the line or follows a space. */
static char *ini_uncomment(char *line)
{
    for (char *at = line; *at; at++) {
        if ((*at == ';' || *at == '#') && (at == line || isspace((uint8_t)at[-1]))) {
            *at = '\0';
            break;
        }
    }
    return sky_trim(line);
}

/* Removes `open` and `close` from around `text`, or returns NULL if they are not there. */
static char *ini_unwrap(char *text, char open, char close)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != open || text[length - 1] != close)
        return NULL;
    text[length - 1] = '\0';
    return sky_trim(text + 1);
}

static int ini_add(struct ini *ini, const char *section, char *line, unsigned number)
{
    char *equals = strchr(line, '=');
    if (!equals)
        return sky_fail(SKY_ERR_FORMAT, "%s, line %u: expected [section] or key=value", ini->name,
                        number);
    if (ini->entries.count == INI_MAX_ENTRIES)
        return sky_fail(SKY_ERR_LIMIT, "%s has more than %d entries", ini->name, INI_MAX_ENTRIES);
    *equals = '\0';
    char *value = sky_trim(equals + 1);
    char *unquoted = ini_unwrap(value, '"', '"');
    struct ini_entry entry = {section, sky_trim(line), unquoted ? unquoted : value, number};
    return SKY_VEC_PUSH(&ini->entries, entry);
}

static int ini_parse(struct ini *ini, struct sky_arena *arena, struct sky_lines *lines)
{
    const char *section = NULL;
    char *line;
    for (int status; (status = sky_lines_next(lines, &line));) {
        SKY_TRY(status);
        line = ini_uncomment(line);
        if (!*line || (!section && *line != '['))
            continue;
        if (!(line = sky_arena_copy(arena, line, strlen(line))))
            return sky_fail_nomem();
        const char *heading = ini_unwrap(line, '[', ']');
        if (heading)
            section = heading;
        else if (section)
            SKY_TRY(ini_add(ini, section, line, (unsigned)lines->number));
    }
    return 0;
}

int ini_read(struct ini *ini, struct sky_arena *arena, const char *path)
{
    struct sky_lines lines;
    ini->name = path;
    SKY_TRY(sky_lines_open(&lines, path));
    int result = ini_parse(ini, arena, &lines);
    sky_lines_close(&lines);
    return result;
}

const struct ini_entry *ini_find(const struct ini *ini, const char *section, const char *key)
{
    for (size_t i = ini->entries.count; i-- > 0;) {
        const struct ini_entry *entry = &ini->entries.items[i];
        if (strcasecmp(entry->key, key) == 0 && strcasecmp(entry->section, section) == 0)
            return entry;
    }
    return NULL;
}

const char *ini_require(const struct ini *ini, const char *section, const char *key)
{
    const struct ini_entry *entry = ini_find(ini, section, key);
    if (entry && *entry->value)
        return entry->value;
    sky_fail(SKY_ERR_FORMAT, "%s has no '%s' in [%s]", ini->name, key, section);
    return NULL;
}

int ini_number(const struct ini *ini, const struct ini_entry *entry, uint64_t *number)
{
    const char *text = entry->value;
    bool is_plain = strncasecmp(text, "0x", 2) == 0 || !text[strspn(text, "0123456789")];
    if (!is_plain || sky_parse_count(text, number) < 0)
        return sky_fail(SKY_ERR_FORMAT, "%s, line %u: '%s' is not a number such as 16 or 0x10",
                        ini->name, entry->line, entry->value);
    return 0;
}
