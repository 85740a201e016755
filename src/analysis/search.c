#include "analysis/search.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/parse.h"
#include "base/progress.h"

enum {
    DEEPEST_INLINING = 64,
    STEPS_PER_READ = 256
};

struct search {
    const struct sky_query *query;
    const char *what;
    enum {
        FIND_FUNCTION,
        FIND_LINE,
        FIND_ADDRESS
    } kind;
    size_t file_length; /* of the part of `what` that names the file */
    uint64_t number;    /* the line or the address */
    struct sky_cursor *cursor;
    struct sky_arena matches; /* block->user[0] points to a flag for each instruction, or is 0 */
    int error;
};

static void search_parse(struct search *search)
{
    const char *what = search->what, *colon = strrchr(what, ':');
    if (strncasecmp(what, "0x", 2) == 0 && sky_parse_hex(what, &search->number) == 0) {
        search->kind = FIND_ADDRESS;
    } else if (colon && colon > what && sky_parse_count(colon + 1, &search->number) == 0) {
        search->kind = FIND_LINE;
        search->file_length = colon - what;
    }
}

static bool search_is_line(const struct search *search, const struct sky_source *source)
{
    size_t length = source->file && source->line == search->number ? strlen(source->file) : 0;
    if (length < search->file_length)
        return false;
    const char *end = source->file + length - search->file_length;
    return memcmp(end, search->what, search->file_length) == 0 &&
           (end == source->file || end[-1] == '/');
}

/* A line also runs through the calls on it that were inlined. */
static int search_matches(const struct search *search, const struct sky_block *block,
                          unsigned index)
{
    uint64_t address = sky_block_address(block, index);
    if (search->kind == FIND_ADDRESS)
        return address == search->number;
    struct sky_symbols *symbols = search->query->symbols;
    struct sky_location location;
    SKY_TRY(sky_symbols_locate(symbols, block->space, block->generation, address, &location));
    if (search->kind == FIND_FUNCTION)
        return !location.offset && sky_function_matches(location.function, search->what) &&
               (!strstr(location.function->symbol, ".cold") || strstr(search->what, ".cold"));
    struct sky_source frames[DEEPEST_INLINING];
    size_t count = sky_symbols_frames(symbols, location.function->module, location.link_address,
                                      frames, DEEPEST_INLINING);
    for (size_t i = 0; i < count; i++)
        if (search_is_line(search, &frames[i]))
            return true;
    return false;
}

static unsigned search_watch(void *context, struct sky_block *block)
{
    struct search *search = context;
    bool *flags = NULL;
    for (unsigned i = 0; i < block->count; i++) {
        int matches = search_matches(search, block, i);
        if (matches > 0 && !flags)
            flags = sky_arena_alloc(&search->matches, block->count);
        if (matches < 0 || (matches && !flags))
            search->error = SKY_ERR_NOMEM;
        else if (matches)
            flags[i] = true;
    }
    block->user[0] = (uintptr_t)flags;
    return flags ? SKY_WATCH_TAKEN | SKY_WATCH_NOT_TAKEN : 0;
}

/*
 * Finds the first or last entry in [from, to). A line is entered only from another line, so the
 * walk starts one instruction early.
 */
static int search_range(struct search *search, uint32_t thread, uint64_t from, uint64_t to,
                        bool first, uint64_t *found)
{
    struct sky_step steps[STEPS_PER_READ];
    uint64_t continues = SKY_END;
    int count, any = 0;
    SKY_TRY(sky_cursor_seek(search->cursor, thread, from - (from > 0), to));
    while ((count = sky_cursor_read(search->cursor, steps, STEPS_PER_READ)) > 0) {
        SKY_TRY(search->error);
        for (const struct sky_step *step = steps; step < steps + count; step++) {
            const bool *flags = step->block ? (const bool *)(uintptr_t)step->block->user[0] : NULL;
            for (unsigned i = 0; flags && i < step->count; i++) {
                uint64_t position = step->position + i;
                if (!flags[step->first + i])
                    continue;
                if (position >= from && (search->kind != FIND_LINE || position != continues)) {
                    *found = position;
                    any = 1;
                    if (first)
                        return 1;
                }
                continues = position + 1;
            }
        }
    }
    return count < 0 ? count : any;
}

static int search_backward(struct search *search, uint32_t thread, uint64_t *position)
{
    struct sky_trace *trace = search->query->trace;
    uint32_t first, count = sky_trace_thread_chunks(trace, thread, &first);
    uint64_t end = *position;
    int found = 0;
    for (uint32_t left = count; left && !found; left--) {
        uint64_t start = sky_trace_chunk(trace, first + left - 1)->position;
        if (start < end)
            found = search_range(search, thread, start, end, false, position);
        end = SKY_MIN(end, start);
        sky_progress_set("Searching", count - left, count);
    }
    sky_progress_end();
    return found;
}

int sky_search(const struct sky_query *query, uint32_t thread, const char *what,
               enum sky_direction direction, uint64_t *position)
{
    struct search search = {.query = query, .what = what};
    search_parse(&search);
    SKY_TRY(sky_cursor_open(query->trace, &search.cursor));
    sky_cursor_watch(search.cursor, search_watch, &search);
    int found = direction == SKY_FORWARD
                    ? search_range(&search, thread, *position, SKY_END, true, position)
                    : search_backward(&search, thread, position);
    sky_cursor_close(search.cursor);
    sky_arena_free(&search.matches);
    return found;
}
