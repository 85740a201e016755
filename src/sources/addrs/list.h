/*
 * Reads a list of addresses as people save one: in hexadecimal, one to a line, with optional
 * columns for a time and a count, a title, a header and comments.
 */
#pragma once

#include "base/arena.h"
#include "base/lines.h"
#include "base/vec.h"

enum {
    SKY_LIST_COLUMNS = 32
};

enum sky_column {
    SKY_COLUMN_SKIP,
    SKY_COLUMN_ADDRESS,
    SKY_COLUMN_TIME,
    SKY_COLUMN_COUNT
};

struct sky_list_entry {
    uint64_t address, count;
    uint64_t time; /* nanoseconds */
    bool has_time;
};

struct sky_list_row {
    uint64_t number;
    char **fields;
    size_t count;
};

struct sky_list {
    struct sky_lines lines;
    uint64_t line; /* of the last entry */
    /* What the columns were found to be, as "time,address". */
    char layout[SKY_LIST_COLUMNS * sizeof "address"];
    bool guessed;         /* nothing named the columns */
    uint64_t title_lines; /* before the data, that were passed over */

    /* The rest is private. */
    uint64_t code_start, code_end;
    enum sky_column columns[SKY_LIST_COLUMNS];
    size_t column_count;
    bool addresses_only;
    const char *time_unit; /* NULL: seconds with a fraction, else nanoseconds */
    SKY_VEC(struct sky_list_row) preview;
    struct sky_arena storage;
    size_t next_row, next_field;
    struct sky_list_row row;
    SKY_VEC(char *) fields;
};

/*
 * `columns` names them, as "time,address,count" with "-" for one to skip. With NULL a header does;
 * failing that they are guessed from the first lines, and from where the code is, if
 * [code_start, code_end) is not empty. Close the list even after a failure.
 */
int sky_list_open(struct sky_list *list, const char *path, const char *columns, uint64_t code_start,
                  uint64_t code_end);
/* Returns 1 with an entry, 0 at the end, or an error whose message gives the line. */
int sky_list_next(struct sky_list *list, struct sky_list_entry *entry);
void sky_list_close(struct sky_list *list);
