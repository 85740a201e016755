#include "export/intel_pt/records.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sources/perf/auxtrace_info.h"
#include "sources/perf/records.h"

enum {
    RECORDS_PMU = 8, /* any type that is not one of the kernel's fixed ones */
    RECORDS_EVENT_ID = 1,
    RECORDS_CONFIG_TSC = 1 << 10,
    RECORDS_CONFIG_NO_RETURN_COMPRESSION = 1 << 11,
};

struct records_section {
    uint64_t offset, size;
};

/* All that comes before the records. The attribute is cut to a size that every perf knows. */
struct records_preamble {
    char magic[8];
    uint64_t header_size, attr_size;
    struct records_section attrs, data, event_types;
    uint64_t features[4];

    uint64_t id;
    uint8_t attr[PERF_ATTR_SIZE_VER5];
    struct records_section ids;
};

static void records_write(struct records *records, const void *bytes, size_t size)
{
    sky_out_bytes(records->out, bytes, size);
    records->size += size;
}

static size_t records_padding(size_t size)
{
    return -size % 8;
}

static void records_pad(struct records *records, size_t size)
{
    static const uint8_t zeros[8];
    records_write(records, zeros, size);
}

/* One of the kernel's records: fixed fields, bytes of any length, and the sample id. */
static void records_put(struct records *records, struct records_task task,
                        struct perf_event_header header, const void *fields, size_t fields_size,
                        const void *tail, size_t tail_size)
{
    struct {
        struct records_task task;
        uint64_t time, id;
    } sample_id = {task, records_tick(records, 0), RECORDS_EVENT_ID};
    size_t padding = records_padding(fields_size + tail_size);
    header.size = (uint16_t)(sizeof header + fields_size + tail_size + padding + sizeof sample_id);
    records_write(records, &header, sizeof header);
    records_write(records, fields, fields_size);
    records_write(records, tail, tail_size);
    records_pad(records, padding);
    records_write(records, &sample_id, sizeof sample_id);
}

/* The same with a string of at most `limit` characters as its tail. */
static void records_put_text(struct records *records, struct records_task task,
                             struct perf_event_header header, const void *fields,
                             size_t fields_size, const char *text, size_t limit)
{
    char copy[PATH_MAX];
    size_t length = strnlen(text, SKY_MIN(limit, sizeof copy - 1));
    for (size_t i = 0; i < length; i++) /* perf prints names as they are */
        copy[i] = (uint8_t)text[i] < ' ' || text[i] == 0x7f ? '?' : text[i];
    copy[length] = '\0';
    records_put(records, task, header, fields, fields_size, copy, length + 1);
}

void records_begin(struct records *records, struct sky_out *out)
{
    *records = (struct records){.out = out};
    sky_out_repeat(out, 0, sizeof(struct records_preamble));
    /* The time stamp counter counts nanoseconds. */
    struct {
        struct perf_event_header header;
        uint32_t type, unused;
        uint64_t words[SKY_PT_PER_CPU + 1];
    } info = {
        .header = {.type = SKY_PERF_AUXTRACE_INFO, .size = sizeof info},
        .type = SKY_AUXTRACE_INTEL_PT,
        .words = {[SKY_PT_PMU_TYPE] = RECORDS_PMU,
                  [SKY_PT_TIME_MULT] = 1,
                  [SKY_PT_HAS_TIME_ZERO] = 1,
                  [SKY_PT_TSC_BIT] = RECORDS_CONFIG_TSC,
                  [SKY_PT_NO_RETURN_COMPRESSION_BIT] = RECORDS_CONFIG_NO_RETURN_COMPRESSION},
    };
    records_write(records, &info, sizeof info);
}

int records_end(struct records *records)
{
    struct perf_event_attr attr = {
        .type = RECORDS_PMU,
        .size = PERF_ATTR_SIZE_VER5,
        .config = RECORDS_CONFIG_TSC,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
        .exclude_kernel = !records->has_kernel,
        .exclude_hv = 1,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .ksymbol = 1,
        .text_poke = 1,
    };
    struct records_preamble preamble = {
        .magic = "PERFILE2",
        .header_size = offsetof(struct records_preamble, id),
        .attr_size = sizeof preamble.attr + sizeof preamble.ids,
        .attrs = {offsetof(struct records_preamble, attr),
                  sizeof preamble.attr + sizeof preamble.ids},
        .data = {sizeof preamble, records->size},
        .id = RECORDS_EVENT_ID,
        .ids = {offsetof(struct records_preamble, id), sizeof preamble.id},
    };
    memcpy(preamble.attr, &attr, sizeof preamble.attr);
    sky_out_flush(records->out);
    SKY_TRY(sky_out_status(records->out));
    if (pwrite(records->out->file.fd, &preamble, sizeof preamble, 0) != sizeof preamble)
        return sky_fail_errno("cannot write %s", records->out->file.path);
    return 0;
}

uint64_t records_tick(struct records *records, uint64_t time)
{
    records->time = SKY_MAX(records->time + 1, time);
    return records->time;
}

static void records_put_task(struct records *records, uint32_t type, struct records_task task,
                             uint32_t parent_pid)
{
    struct {
        uint32_t pid, parent_pid, tid, parent_tid;
        uint64_t time;
    } fields = {task.pid, parent_pid, task.tid, parent_pid, records->time + 1};
    records_put(records, task, (struct perf_event_header){.type = type}, &fields, sizeof fields, "",
                0);
}

void records_fork(struct records *records, struct records_task task, uint32_t parent_pid)
{
    records_put_task(records, PERF_RECORD_FORK, task, parent_pid);
}

void records_exit(struct records *records, struct records_task task)
{
    records_put_task(records, PERF_RECORD_EXIT, task, task.pid);
}

void records_name(struct records *records, struct records_task task, const char *name, bool exec)
{
    struct perf_event_header header = {PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0, 0};
    records_put_text(records, task, header, &task, sizeof task, name, 15);
}

void records_mapping(struct records *records, struct records_task task, uint64_t address,
                     uint64_t size, uint64_t offset, const char *path)
{
    struct {
        struct records_task task;
        uint64_t address, size, offset, file_identity[3];
        uint32_t protection, flags;
    } fields = {task, address, size, offset, {0}, PROT_READ | PROT_EXEC, MAP_PRIVATE};
    struct perf_event_header header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0};
    records_put_text(records, task, header, &fields, sizeof fields, path, PATH_MAX);
}

void records_kernel_symbol(struct records *records, struct records_task task, uint64_t address,
                           uint32_t size, const char *name)
{
    struct {
        uint64_t address;
        uint32_t size;
        uint16_t type, flags;
    } fields = {address, size, PERF_RECORD_KSYMBOL_TYPE_OOL, 0};
    struct perf_event_header header = {PERF_RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL, 0};
    records_put_text(records, task, header, &fields, sizeof fields, name, 255);
    records->has_kernel = true;
}

void records_poke(struct records *records, struct records_task task, uint64_t address,
                  const void *bytes, uint16_t old_size, uint16_t new_size)
{
    struct __attribute__((packed)) {
        uint64_t address;
        uint16_t old_size, new_size;
    } fields = {address, old_size, new_size};
    struct perf_event_header header = {
        .type = PERF_RECORD_TEXT_POKE,
        .misc = records_in_kernel(address) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
    };
    records_put(records, task, header, &fields, sizeof fields, bytes, (size_t)old_size + new_size);
}

void records_packets(struct records *records, uint32_t queue, uint32_t tid, uint64_t *offset,
                     const uint8_t *packets, size_t size)
{
    if (!size)
        return;
    size_t padding = records_padding(size); /* zero is the PAD packet */
    struct {
        struct perf_event_header header;
        uint64_t size, offset, reference;
        uint32_t queue, tid, cpu, unused;
    } record = {
        .header = {.type = SKY_PERF_AUXTRACE, .size = sizeof record},
        .size = size + padding,
        .offset = *offset,
        .reference = records->time,
        .queue = queue,
        .tid = tid,
        .cpu = SKY_PERF_NONE,
    };
    records_write(records, &record, sizeof record);
    records_write(records, packets, size);
    records_pad(records, padding);
    *offset += record.size;
}
