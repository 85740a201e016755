/*
 * A bin has 16 bits and an arc's count 32. gprof adds up records that cover the same addresses, so
 * a hot stretch is written several times over; only beyond that are counts scaled down.
 */
#include "export/buffer/gmon.h"

#include <stdio.h>
#include <sys/gmon_out.h>

#include "base/text.h"

enum {
    RECORD_BINS = 512,
    MOST_REPEATS = 1024,
    DIMENSION_SIZE = 15
};

struct gmon {
    const struct sky_profile_buffer *buffer;
    struct sky_out *out;
    unsigned address_size;
    char dimension[DIMENSION_SIZE + 1];
};

static void gmon_word(const struct gmon *gmon, uint64_t value, unsigned size)
{
    sky_out_word(gmon->out, gmon->buffer->arch, value, size);
}

static uint64_t gmon_next_bucket(const struct sky_bucket_reader *reader)
{
    return reader->next->location.link_address >> reader->shift;
}

static uint64_t gmon_unit(const struct sky_profile_buffer *buffer, unsigned shift)
{
    uint64_t hottest = 0;
    for (struct sky_bucket_reader reader = sky_buckets(buffer, shift, 1);
         reader.next < reader.end;) {
        uint64_t count = sky_buckets_take(&reader, gmon_next_bucket(&reader));
        hottest = SKY_MAX(hottest, count);
    }
    return sky_bucket_unit(hottest, (uint64_t)UINT16_MAX * MOST_REPEATS);
}

static void gmon_write_stretch(const struct gmon *gmon, struct sky_bucket_reader *reader)
{
    uint64_t first = gmon_next_bucket(reader), bins[RECORD_BINS];
    size_t count = 0;
    for (; count < RECORD_BINS && reader->next < reader->end &&
           gmon_next_bucket(reader) - first < RECORD_BINS;
         count++)
        bins[count] = sky_buckets_take(reader, first + count);
    for (bool more = true; more;) {
        sky_out_char(gmon->out, GMON_TAG_TIME_HIST);
        gmon_word(gmon, first << reader->shift, gmon->address_size);
        gmon_word(gmon, (first + count) << reader->shift, gmon->address_size);
        gmon_word(gmon, count, sizeof(uint32_t));
        gmon_word(gmon, 1, sizeof(uint32_t)); /* counts per unit of the dimension */
        sky_out_bytes(gmon->out, gmon->dimension, DIMENSION_SIZE);
        sky_out_char(gmon->out, gmon->buffer->sampled ? 's' : 'i');
        more = false;
        for (size_t i = 0; i < count; i++) {
            uint64_t part = SKY_MIN(bins[i], UINT16_MAX);
            gmon_word(gmon, part, sizeof(uint16_t));
            more |= (bins[i] -= part) != 0;
        }
    }
}

/* A jump to another function's entry is a tail call, and counts as gprof's own hooks count it. */
static bool gmon_is_call(const struct sky_profile_buffer *buffer, const struct sky_edge *edge)
{
    if (edge->kind != SKY_EDGE_BRANCH || edge->from_module != buffer->module ||
        edge->to_module != buffer->module)
        return false;
    const struct sky_hit *from = sky_profile_buffer_find(buffer, edge->from);
    const struct sky_hit *to = sky_profile_buffer_find(buffer, edge->to);
    return from && to && !to->location.offset &&
           (from->calls || from->location.function != to->location.function);
}

static void gmon_write_arc(const struct gmon *gmon, const struct sky_edge *edge)
{
    for (uint64_t left = edge->count, part; left; left -= part) {
        part = SKY_MIN(left, UINT32_MAX);
        sky_out_char(gmon->out, GMON_TAG_CG_ARC);
        gmon_word(gmon, edge->from, gmon->address_size);
        gmon_word(gmon, edge->to, gmon->address_size);
        gmon_word(gmon, part, sizeof(uint32_t));
    }
}

static int gmon_compare_edges(const void *left, const void *right)
{
    const struct sky_edge *a = left, *b = right;
    return a->from != b->from ? SKY_COMPARE(a->from, b->from) : SKY_COMPARE(a->to, b->to);
}

void sky_gmon_write(const struct sky_profile_buffer *buffer, struct sky_edges *edges,
                    unsigned shift, struct sky_out *out)
{
    enum sky_arch arch = buffer->arch;
    bool narrow = arch == SKY_ARCH_X86_32 || arch == SKY_ARCH_ARM || arch == SKY_ARCH_THUMB;
    struct gmon gmon = {.buffer = buffer, .out = out, .address_size = narrow ? 4 : 8};
    uint64_t unit = gmon_unit(buffer, shift);
    const char *what = buffer->sampled ? "samples" : "insns";
    if (unit == 1)
        snprintf(gmon.dimension, sizeof gmon.dimension, "%s", what);
    else
        snprintf(gmon.dimension, sizeof gmon.dimension, "%.5s %s", sky_human_count(unit).text,
                 what);

    sky_out_text(out, GMON_MAGIC);
    gmon_word(&gmon, GMON_VERSION, sizeof(uint32_t));
    sky_out_repeat(out, 0, sizeof((struct gmon_hdr){0}.spare));
    for (struct sky_bucket_reader reader = sky_buckets(buffer, shift, unit);
         reader.next < reader.end;)
        gmon_write_stretch(&gmon, &reader);
    SKY_VEC_SORT(&edges->list, gmon_compare_edges);
    SKY_VEC_EACH(edge, &edges->list)
        if (gmon_is_call(buffer, edge))
            gmon_write_arc(&gmon, edge);
}
