/*
 * The peer in bench/intel-pt: libipt's block decoder at its fastest, with its block cache on and
 * nothing to do but count. For a perf.data of one process whose code does not change.
 *
 *     pt_blocks packets PERF.DATA       writes the bare packets, queue after queue
 *     pt_blocks count PERF.DATA PACKETS prints the number of instructions in them
 */
#include <err.h>
#include <intel-pt.h>
#include <stdio.h>
#include <string.h>

#include "sources/perf/data_file.h"

static void write_packets(const struct sky_perf_file *file)
{
    struct sky_perf_record record;
    for (uint32_t queue = 0, last = 0; queue <= last; queue++) {
        for (size_t i = 0; i < file->records.count; i++) {
            sky_perf_file_record(file, i, &record);
            if (record.type != SKY_PERF_AUXTRACE)
                continue;
            last = SKY_MAX(last, record.auxtrace.queue);
            if (record.auxtrace.queue == queue)
                fwrite(record.auxtrace.bytes, 1, record.auxtrace.size, stdout);
        }
    }
}

static void add_mappings(const struct sky_perf_file *file, struct pt_image *image)
{
    struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
    pt_iscache_set_limit(cache, UINT64_MAX);
    struct sky_perf_record record;
    for (size_t i = 0; i < file->records.count; i++) {
        sky_perf_file_record(file, i, &record);
        const struct sky_perf_mapping *mapping = &record.mapping;
        if (record.type != PERF_RECORD_MMAP2)
            continue;
        int id = pt_iscache_add_file(cache, mapping->path, mapping->offset, mapping->size,
                                     mapping->address);
        if (id < 0 || pt_image_add_cached(image, cache, id, NULL) < 0)
            errx(1, "cannot map %s", mapping->path);
    }
}

static uint64_t count_instructions(struct pt_block_decoder *decoder)
{
    uint64_t count = 0;
    int status = pt_blk_sync_forward(decoder);
    while (status >= 0) {
        struct pt_event event;
        struct pt_block block;
        if (status & pts_event_pending) {
            status = pt_blk_event(decoder, &event, sizeof event);
        } else {
            block.ninsn = 0;
            status = pt_blk_next(decoder, &block, sizeof block);
            count += block.ninsn;
        }
    }
    if (status != -pte_eos)
        errx(1, "libipt: %s", pt_errstr(pt_errcode(status)));
    return count;
}

int main(int argc, char **argv)
{
    struct sky_perf_file file;
    struct sky_mapped packets;
    bool counts = argc == 4 && strcmp(argv[1], "count") == 0;
    if (!counts && (argc != 3 || strcmp(argv[1], "packets") != 0))
        errx(2, "usage: pt_blocks packets PERF.DATA | pt_blocks count PERF.DATA PACKETS");
    if (sky_perf_file_open(&file, argv[2]) < 0 || (counts && sky_file_map(&packets, argv[3]) < 0))
        errx(1, "%s", sky_error_message());
    if (!counts) {
        write_packets(&file);
        return 0;
    }
    struct pt_config config;
    pt_config_init(&config);
    config.begin = (uint8_t *)packets.bytes;
    config.end = config.begin + packets.size;
    struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
    if (!decoder)
        errx(1, "cannot make a decoder");
    add_mappings(&file, pt_blk_get_image(decoder));
    printf("%lu\n", count_instructions(decoder));
    return 0;
}
