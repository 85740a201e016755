#include "sources/sampler/running.h"

#include <string.h>
#include <sys/mman.h>

struct delivery {
    pid_t pid;
    sky_record_fn *deliver;
    void *context;
};

static int describe_mapping(void *context, const struct sky_proc_mapping *found)
{
    const struct delivery *to = context;
    struct sky_perf_record record = {.type = PERF_RECORD_MMAP2, .pid = to->pid, .tid = to->pid};

    if (!(found->protection & PROT_EXEC))
        return 0;
    record.mapping.address = found->start;
    record.mapping.size = found->end - found->start;
    record.mapping.offset = found->offset;
    record.mapping.path = *found->path ? found->path : "//anon";
    record.mapping.executable = true;
    return to->deliver(to->context, &record);
}

int sky_running_describe(pid_t pid, const sky_tids *tids, sky_record_fn *deliver, void *context)
{
    SKY_VEC_EACH(tid, tids) {
        char name[32];
        struct sky_perf_record record = {
            .type = PERF_RECORD_COMM, .pid = pid, .tid = *tid, .time = sky_now(), .comm = name};

        sky_proc_read(*tid, "comm", name, sizeof name);
        name[strcspn(name, "\n")] = '\0';
        SKY_TRY(deliver(context, &record));
    }
    return sky_proc_mappings(pid, describe_mapping, &(struct delivery){pid, deliver, context});
}
