#include "format/code.h"

#include <string.h>

#include "format/range.h"
#include "format/trace.h"

enum {
    MAX_VERSIONS = SKY_MAX_CODE / SKY_LINE_SIZE,
    IDLE_SPACES = 32,       /* unused spaces that stay loaded, */
    IDLE_VERSIONS = 1 << 19 /* and their size, beyond the newest one */
};

#define LOST_TARGET (UINT64_MAX - 1)

/* Bytes that are not `known` yet hold their first later value. */
struct version {
    uint64_t known, fresh; /* by byte; fresh ones were added or changed by this version */
    uint32_t generation;
    uint32_t line;
    uint8_t bytes[SKY_LINE_SIZE];
};

struct line {
    uint64_t number;
    uint32_t newest;
    uint32_t first, count; /* in `history` */
    bool changes;
};

struct sky_code {
    struct sky_trace *trace;
    size_t charged;
    uint32_t space, users;
    struct sky_code *parent;
    uint32_t parent_generation, parent_targets;
    struct sky_map line_index; /* by number; one more than the index */
    SKY_VEC(struct line) lines;
    SKY_VEC(struct version) versions;
    SKY_VEC(uint32_t) history; /* versions by line, then by age */
    SKY_VEC(struct sky_change) changes;
    SKY_VEC(uint64_t) targets;
};

struct piece {
    struct sky_range range;
    size_t offset; /* of its bytes, so also its age */
};

struct pieces {
    SKY_VEC(struct piece) list;
    struct sky_buffer bytes;
};

static uint64_t byte_mask(unsigned first, unsigned count)
{
    return (count == SKY_LINE_SIZE ? UINT64_MAX : (1ULL << count) - 1) << first;
}

/* The number of set bits in a row, from bit `first` on. */
static unsigned mask_run(uint64_t mask, unsigned first)
{
    uint64_t holes = ~(mask >> first);
    return holes ? __builtin_ctzll(holes) : SKY_LINE_SIZE;
}

static const struct line *code_line(const struct sky_code *code, uint64_t number)
{
    const uint64_t *index = sky_map_find(&code->line_index, number);
    return index ? &code->lines.items[*index - 1] : NULL;
}

/* How many of the line's versions have begun by `generation`. */
static uint32_t line_age(const struct sky_code *code, const struct line *line, uint32_t generation)
{
    uint32_t low = 0, high = line->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (code->versions.items[code->history.items[line->first + middle]].generation <=
            generation)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct version *line_version(const struct sky_code *code, const struct line *line,
                                          uint32_t index)
{
    return &code->versions.items[code->history.items[line->first + index]];
}

/* The version of a line that `code` got from its ancestors, or NULL. */
static const struct version *code_inherited(const struct sky_code *code, uint64_t number)
{
    uint32_t generation = UINT32_MAX;
    for (; code->parent; code = code->parent) {
        generation = SKY_MIN(generation, code->parent_generation);
        const struct line *line = code_line(code->parent, number);
        if (line) {
            uint32_t age = line_age(code->parent, line, generation);
            return age ? line_version(code->parent, line, age - 1) : NULL;
        }
    }
    return NULL;
}

size_t sky_code_read(const struct sky_code *code, uint32_t generation, uint64_t address,
                     uint8_t *bytes, size_t size)
{
    size_t done = 0;
    size = SKY_MIN(size, UINT64_MAX - address);
    while (done < size) {
        uint64_t number = (address + done) / SKY_LINE_SIZE;
        unsigned first = (address + done) % SKY_LINE_SIZE;
        const struct line *line = code_line(code, number);
        uint32_t age = line && line->count > 1 ? line_age(code, line, generation) : 1;
        const struct version *version =
            line ? line_version(code, line, age ? age - 1 : 0) : code_inherited(code, number);
        if (!version)
            break;
        unsigned run =
            mask_run(line ? code->versions.items[line->newest].known : version->known, first);
        size_t part = SKY_MIN(run, size - done);
        memcpy(bytes + done, version->bytes + first, part);
        done += part;
        if (first + run < SKY_LINE_SIZE)
            break;
    }
    return done;
}

bool sky_code_line_changes(const struct sky_code *code, uint64_t line)
{
    const struct line *found = code->changes.count ? code_line(code, line) : NULL;
    return found && found->changes;
}

static size_t code_changes_by(const struct sky_code *code, uint32_t generation)
{
    size_t low = 0, high = code->changes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (code->changes.items[middle].generation <= generation)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t sky_code_changes(const struct sky_code *code, uint32_t from, uint32_t to,
                        const struct sky_change **changes)
{
    size_t first = code_changes_by(code, SKY_MIN(from, to));
    size_t count = code_changes_by(code, SKY_MAX(from, to)) - first;
    *changes = count ? &code->changes.items[first] : NULL;
    return count;
}

uint32_t sky_code_target_count(const struct sky_code *code)
{
    return code->parent_targets + code->targets.count;
}

bool sky_code_target(const struct sky_code *code, uint32_t id, uint64_t *address)
{
    while (code && id < code->parent_targets)
        code = code->parent;
    if (!code || id >= sky_code_target_count(code))
        return false;
    *address = code->targets.items[id - code->parent_targets];
    return *address != LOST_TARGET;
}

/* Charges in large steps, for `size` bytes in all. */
static int code_charge(struct sky_code *code, size_t size)
{
    enum {
        STEP = 1 << 14
    };
    if (size <= code->charged)
        return 0;
    if (sky_trace_charge(code->trace, size + STEP - code->charged) < 0)
        return sky_fail(SKY_ERR_LIMIT, "cannot load the trace's code: %s", sky_error_message());
    code->charged = size + STEP;
    return 0;
}

static int code_add_version(struct sky_code *code, struct line *line, struct version version)
{
    if (code->versions.count >= MAX_VERSIONS)
        return sky_fail(SKY_ERR_LIMIT, "the code of an address space is past the limit of %d MiB",
                        SKY_MAX_CODE >> 20);
    SKY_TRY(code_charge(code, code->versions.count * sizeof version +
                                  code->targets.count * sizeof(uint64_t)));
    version.line = line - code->lines.items;
    version.fresh = 0;
    line->newest = code->versions.count;
    line->count++;
    return SKY_VEC_PUSH(&code->versions, version);
}

static int code_need_line(struct sky_code *code, uint64_t number, uint32_t generation,
                          struct line **line)
{
    uint64_t *index = sky_map_at(&code->line_index, number);
    if (!index)
        return sky_fail_nomem();
    if (*index) {
        *line = &code->lines.items[*index - 1];
        return 0;
    }
    SKY_TRY(SKY_VEC_PUSH(&code->lines, (struct line){.number = number}));
    *index = code->lines.count;
    *line = &SKY_VEC_LAST(&code->lines);
    const struct version *inherited = code_inherited(code, number);
    struct version version = inherited ? *inherited : (struct version){0};
    version.generation = inherited ? 0 : generation;
    return code_add_version(code, *line, version);
}

/* Applies bytes that lie within one line. Generations never decrease from call to call. */
static int code_apply(struct sky_code *code, uint32_t generation, uint64_t address,
                      const uint8_t *bytes, unsigned size)
{
    struct line *line = NULL;
    SKY_TRY(code_need_line(code, address / SKY_LINE_SIZE, generation, &line));
    struct version *version = &code->versions.items[line->newest];
    unsigned first = address % SKY_LINE_SIZE;
    uint64_t mask = byte_mask(first, size), changed = 0;
    for (uint64_t left = mask & version->known; left; left &= left - 1) {
        unsigned i = __builtin_ctzll(left);
        changed |= (uint64_t)(version->bytes[i] != bytes[i - first]) << i;
    }
    uint64_t fresh = changed | (mask & ~version->known);
    if (!fresh)
        return 0;
    if (version->generation != generation || (changed & version->fresh)) {
        SKY_TRY(code_add_version(code, line, *version));
        version = &SKY_VEC_LAST(&code->versions);
        version->generation = generation;
    }
    memcpy(version->bytes + first, bytes, size);
    version->known |= mask;
    version->fresh |= fresh;
    line->changes |= changed != 0;
    return changed ? SKY_VEC_PUSH(&code->changes, (struct sky_change){line->number, generation})
                   : 0;
}

/* Orders each line's versions, and lends each the bytes that only later ones know. */
static int code_link_history(struct sky_code *code)
{
    SKY_TRY(SKY_VEC_EXTEND(&code->history, code->versions.count));
    uint32_t end = 0;
    SKY_VEC_EACH(line, &code->lines)
        line->first = end += line->count;
    for (size_t i = code->versions.count; i-- > 0;) {
        struct version *version = &code->versions.items[i];
        struct line *line = &code->lines.items[version->line];
        uint64_t unknown = code->versions.items[line->newest].known & ~version->known;
        for (; unknown; unknown &= unknown - 1) {
            unsigned byte = __builtin_ctzll(unknown);
            version->bytes[byte] = line_version(code, line, 0)->bytes[byte];
        }
        code->history.items[--line->first] = i;
    }
    return 0;
}

static int piece_compare(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    int order = SKY_COMPARE(a->range.generation, b->range.generation);
    return order ? order : SKY_COMPARE(a->offset, b->offset);
}

static int code_apply_pieces(struct sky_code *code, struct pieces *pieces)
{
    for (size_t i = 1; i < pieces->list.count; i++)
        if (piece_compare(&pieces->list.items[i - 1], &pieces->list.items[i]) > 0)
            SKY_VEC_SORT(&pieces->list, piece_compare);
    SKY_TRY(SKY_VEC_RESERVE(&code->versions, pieces->bytes.size / SKY_LINE_SIZE * 3 / 2));
    SKY_VEC_EACH(piece, &pieces->list) {
        for (uint64_t done = 0, part; done < piece->range.size; done += part) {
            uint64_t address = piece->range.start + done;
            part = SKY_MIN(piece->range.size - done, SKY_LINE_SIZE - address % SKY_LINE_SIZE);
            SKY_TRY(code_apply(code, piece->range.generation, address,
                               pieces->bytes.data + piece->offset + done, part));
        }
    }
    return code_link_history(code);
}

static int code_read_pieces(struct sky_code *code, const struct sky_record *record,
                            struct sky_payload *payload, struct pieces *pieces)
{
    struct sky_trace *trace = code->trace;
    struct sky_input streams[2];
    struct sky_range range = {0};
    SKY_TRY(sky_trace_read(trace, record, payload, streams));
    while (streams[0].left) {
        sky_input_range(&streams[0], &range);
        struct sky_bytes bytes = sky_input_take(&streams[1], range.size);
        if (streams[0].failed || streams[1].failed || !bytes.size)
            return sky_fail(SKY_ERR_DAMAGED, "it is malformed");
        if (pieces->bytes.size + bytes.size > SKY_MAX_CODE || pieces->list.count >= MAX_VERSIONS)
            return sky_fail(SKY_ERR_LIMIT,
                            "the code of an address space is past the limit of %d MiB",
                            SKY_MAX_CODE >> 20);
        SKY_TRY(code_charge(code, pieces->bytes.size + bytes.size +
                                      pieces->list.count * sizeof(struct piece)));
        SKY_TRY(SKY_VEC_PUSH(&pieces->list, (struct piece){range, pieces->bytes.size}));
        sky_buffer_append(&pieces->bytes, bytes.data, bytes.size);
        if (pieces->bytes.failed)
            return sky_fail_nomem();
    }
    return 0;
}

static int code_read_targets(struct sky_trace *trace, const struct sky_record *record,
                             struct sky_payload *payload, struct sky_code *code)
{
    struct sky_input streams[2];
    SKY_TRY(sky_trace_read(trace, record, payload, streams));
    /* A lost record leaves a hole, which cannot be much larger than the file. */
    if (record->sequence - sky_code_target_count(code) > trace->size ||
        record->sequence > SKY_MAX_TARGETS)
        return sky_fail(SKY_ERR_DAMAGED, "its ids are out of order");
    while (sky_code_target_count(code) < record->sequence)
        SKY_TRY(SKY_VEC_PUSH(&code->targets, LOST_TARGET));
    for (uint64_t address = 0; streams[0].left;) {
        address += sky_input_signed(&streams[0]);
        if (streams[0].failed || sky_code_target_count(code) >= SKY_MAX_TARGETS)
            return sky_fail(SKY_ERR_DAMAGED, "it is malformed");
        SKY_TRY(code_charge(code, code->targets.count * sizeof address));
        SKY_TRY(SKY_VEC_PUSH(&code->targets, address));
    }
    return 0;
}

static int code_read_records(struct sky_trace *trace, struct sky_code *code,
                             struct sky_payload *payload, struct pieces *pieces)
{
    const struct sky_record *records;
    size_t count = sky_trace_records(trace, SKY_RECORD_TARGETS, code->space, &records);
    for (size_t i = 0; i < count; i++)
        SKY_TRY(sky_trace_tolerate(trace, &records[i],
                                   code_read_targets(trace, &records[i], payload, code)));
    count = sky_trace_records(trace, SKY_RECORD_CODE, code->space, &records);
    for (size_t i = 0; i < count; i++)
        SKY_TRY(sky_trace_tolerate(trace, &records[i],
                                   code_read_pieces(code, &records[i], payload, pieces)));
    return code_apply_pieces(code, pieces);
}

/* Not inlined: loading recurses through the parents, and this has the large frame. */
__attribute__((noinline)) static int code_fill(struct sky_trace *trace, struct sky_code *code)
{
    struct sky_payload payload = {0};
    struct pieces pieces = {0};
    int status = code_read_records(trace, code, &payload, &pieces);
    sky_payload_free(&payload);
    SKY_VEC_FREE(&pieces.list);
    sky_buffer_free(&pieces.bytes);
    return status;
}

void sky_code_free(struct sky_code *code)
{
    if (!code)
        return;
    code->trace->charged -= code->charged;
    sky_map_free(&code->line_index);
    SKY_VEC_FREE(&code->lines);
    SKY_VEC_FREE(&code->versions);
    SKY_VEC_FREE(&code->history);
    SKY_VEC_FREE(&code->changes);
    SKY_VEC_FREE(&code->targets);
    free(code);
}

static int code_load(struct sky_trace *trace, uint32_t index, struct sky_code **loaded)
{
    const struct sky_space *space = sky_trace_space(trace, index);
    struct sky_code *code = calloc(1, sizeof *code);
    if (!code)
        return sky_fail_nomem();
    *code = (struct sky_code){.trace = trace,
                              .space = index,
                              .users = 1,
                              .parent_generation = space->parent_generation,
                              .parent_targets = space->parent_targets};
    int status =
        space->parent == SKY_NONE ? 0 : sky_code_acquire(trace, space->parent, &code->parent);
    if (status == 0)
        status = code_fill(trace, code);
    if (status < 0) {
        sky_code_release(trace, code->parent);
        sky_code_free(code);
        return status;
    }
    pthread_mutex_lock(&trace->lock);
    *loaded = trace->spaces.items[index].code = code;
    pthread_mutex_unlock(&trace->lock);
    return 0;
}

static void idle_remove(struct sky_trace *trace, const struct sky_code *code)
{
    size_t kept = 0;
    SKY_VEC_EACH(idle, &trace->idle_code)
        if (*idle != code)
            trace->idle_code.items[kept++] = *idle;
    trace->idle_code.count = kept;
}

int sky_code_acquire(struct sky_trace *trace, uint32_t space, struct sky_code **code)
{
    struct sky_trace_space *state = &trace->spaces.items[space];
    pthread_mutex_lock(&state->loading);
    pthread_mutex_lock(&trace->lock);
    *code = state->code;
    if (*code && (*code)->users++ == 0)
        idle_remove(trace, *code);
    pthread_mutex_unlock(&trace->lock);
    int status = *code ? 0 : code_load(trace, space, code);
    pthread_mutex_unlock(&state->loading);
    return status;
}

/* If there is no memory to list it, the code stays loaded until the trace is closed. */
static void code_drop_user(struct sky_trace *trace, struct sky_code *code)
{
    if (code && --code->users == 0)
        (void)SKY_VEC_PUSH(&trace->idle_code, code);
}

static bool idle_overflows(const struct sky_trace *trace)
{
    size_t versions = 0;
    for (size_t i = 0; i + 1 < trace->idle_code.count; i++)
        versions += trace->idle_code.items[i]->versions.count;
    return trace->idle_code.count > IDLE_SPACES || versions > IDLE_VERSIONS;
}

void sky_code_release(struct sky_trace *trace, struct sky_code *code)
{
    pthread_mutex_lock(&trace->lock);
    code_drop_user(trace, code);
    while (idle_overflows(trace)) {
        struct sky_code *oldest = trace->idle_code.items[0];
        idle_remove(trace, oldest);
        trace->spaces.items[oldest->space].code = NULL;
        code_drop_user(trace, oldest->parent);
        sky_code_free(oldest);
    }
    pthread_mutex_unlock(&trace->lock);
}

size_t sky_trace_read_code(struct sky_trace *trace, uint32_t space, uint32_t generation,
                           uint64_t address, void *bytes, size_t size)
{
    struct sky_code *code = NULL;
    if (space >= trace->spaces.count)
        return 0;
    if (sky_code_acquire(trace, space, &code) < 0) {
        sky_trace_damaged(trace, "%s", sky_error_message());
        return 0;
    }
    size = sky_code_read(code, generation, address, bytes, size);
    sky_code_release(trace, code);
    return size;
}

/* Within a generation and a line, the order of the array is that of age. */
static int version_compare(const void *left, const void *right, void *context)
{
    const struct sky_code *code = context;
    const struct version *a = &code->versions.items[*(const uint32_t *)left];
    const struct version *b = &code->versions.items[*(const uint32_t *)right];
    int order = SKY_COMPARE(a->generation, b->generation);
    order = order
                ? order
                : SKY_COMPARE(code->lines.items[a->line].number, code->lines.items[b->line].number);
    return order ? order : SKY_COMPARE(a, b);
}

static int code_visit_in_order(const struct sky_code *code, const uint32_t *order,
                               struct sky_buffer *bytes, sky_code_visitor *visit, void *context)
{
    uint64_t start = 0;
    uint32_t generation = 0;
    for (size_t i = 0; i < code->versions.count; i++) {
        const struct version *version = &code->versions.items[order[i]];
        for (uint64_t left = version->fresh; left;) {
            unsigned first = __builtin_ctzll(left), run = mask_run(left, first);
            uint64_t address = code->lines.items[version->line].number * SKY_LINE_SIZE + first;
            if (address != start + bytes->size || version->generation != generation) {
                SKY_TRY(bytes->size ? visit(context, generation, start, bytes->data, bytes->size)
                                    : 0);
                bytes->size = 0;
                start = address;
                generation = version->generation;
            }
            sky_buffer_append(bytes, version->bytes + first, run);
            if (bytes->failed)
                return sky_fail_nomem();
            left &= ~byte_mask(first, run);
        }
    }
    return bytes->size ? visit(context, generation, start, bytes->data, bytes->size) : 0;
}

int sky_code_visit(const struct sky_code *code, sky_code_visitor *visit, void *context)
{
    uint32_t *order = calloc(code->versions.count + 1, sizeof *order);
    if (!order)
        return sky_fail_nomem();
    for (size_t i = 0; i < code->versions.count; i++)
        order[i] = i;
    qsort_r(order, code->versions.count, sizeof *order, version_compare, (void *)code);
    struct sky_buffer bytes = {0};
    int status = code_visit_in_order(code, order, &bytes, visit, context);
    sky_buffer_free(&bytes);
    free(order);
    return status;
}
