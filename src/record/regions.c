/* Tells an agent what is mapped at an address, and puts the module there in the trace. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/proc.h"
#include "record/recorder.h"
#include "record/vdso.h"

struct lookup {
    struct recorder *recorder;
    const struct traced_thread *thread;
    struct request *request;
    uint64_t address;
};

static bool is_mapped_file(const char *path, const struct sky_proc_mapping *found)
{
    struct stat status;
    return !stat(path, &status) && status.st_ino == found->inode && S_ISREG(status.st_mode);
}

/* The file may be deleted, or in another mount namespace. */
static struct sky_elf *open_hidden(pid_t tid, const struct sky_proc_mapping *found)
{
    char paths[3][PATH_MAX + 64];
    snprintf(paths[0], sizeof paths[0], "/proc/%d/root%s", tid, found->path);
    snprintf(paths[1], sizeof paths[1], "/proc/%d/exe", tid);
    snprintf(paths[2], sizeof paths[2], "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
             found->start, found->end);
    struct sky_elf *elf = NULL;
    for (size_t i = 0; i < SKY_COUNT_OF(paths) && !elf; i++) {
        int fd = is_mapped_file(paths[i], found) ? open(paths[i], O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        if (sky_elf_open_fd(found->path, fd, &elf) < 0)
            elf = NULL;
        close(fd);
    }
    return elf;
}

/* Returns the module's index, or a negative number for memory that has none. */
static int module_of(const struct lookup *lookup, const struct sky_proc_mapping *found)
{
    struct recorder *recorder = lookup->recorder;
    struct sky_elf *elf = NULL;
    if (!strcmp(found->path, "[vdso]")) {
        if (recorder->vdso_module < 0 &&
            sky_elf_open_memory(found->path, vdso_get()->image, vdso_get()->size, &elf) == 0)
            recorder->vdso_module = sky_namer_add_elf(recorder->namer, elf);
        return recorder->vdso_module;
    }
    if (found->path[0] != '/')
        return -1;
    if (is_mapped_file(found->path, found))
        return sky_namer_add_file(recorder->namer, found->path);
    elf = open_hidden(lookup->thread->tid, found);
    if (elf)
        return sky_namer_add_elf(recorder->namer, elf);
    return found->shared ? -1 : sky_namer_add_file(recorder->namer, found->path);
}

static void note_module(const struct lookup *lookup, const struct sky_proc_mapping *found)
{
    struct recorder *recorder = lookup->recorder;
    struct traced_space *space = lookup->thread->process->space;
    if (sky_jit_is_dump(found->path)) {
        free(space->jit_dump);
        space->jit_dump = strdup(found->path);
        return;
    }
    int module = module_of(lookup, found);
    if (module < 0)
        return;
    struct sky_mapping mapping = {found->start, found->end - found->start, found->offset, module,
                                  lookup->request->region.generation};
    space_drain(recorder, space);
    space_map(recorder, space, &mapping);
    hooks_find(recorder, &mapping, lookup->request);
}

static int look_at(void *context, const struct sky_proc_mapping *found)
{
    const struct lookup *lookup = context;
    struct request *request = lookup->request;
    request->answer = true;
    if (found->end <= lookup->address)
        return 0;
    if (found->start > lookup->address || !strcmp(found->path, "[vsyscall]"))
        return 1;
    request->region.start = found->start;
    request->region.end = found->end;
    request->region.protection = found->protection;
    request->region.shared = found->shared;
    if (lookup->recorder->writer && found->protection & PROT_EXEC) {
        pthread_mutex_lock(&lookup->recorder->lock);
        note_module(lookup, found);
        pthread_mutex_unlock(&lookup->recorder->lock);
    }
    return 1;
}

void region_answer(struct recorder *recorder, uint32_t slot)
{
    struct request *request = &recorder->session->slots[slot].request;
    struct lookup lookup = {recorder, &recorder->threads[slot], request, request->region.start};
    request->region.protection = request->hook_count = 0;
    sky_proc_mappings(lookup.thread->tid, look_at, &lookup);
}
