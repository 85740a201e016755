#include "sources/sampler/running.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct proc_path {
    char text[48];
};

static struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;

    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

int sky_running_threads(pid_t pid, sky_tids *tids)
{
    DIR *folder = opendir(proc_path(pid, "task").text);
    int result = 0;

    if (!folder && errno == ENOENT)
        return sky_fail(SKY_ERR_NOT_FOUND, "there is no process %d", pid);
    if (!folder)
        return sky_fail_errno("cannot list the threads of process %d", pid);
    for (struct dirent *entry; result == 0 && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            result = SKY_VEC_PUSH(tids, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return result;
}

size_t sky_running_read(pid_t pid, const char *name, char *text, size_t capacity)
{
    int fd = open(proc_path(pid, name).text, O_RDONLY | O_CLOEXEC);
    ssize_t size = 0;

    if (fd >= 0) {
        size = read(fd, text, capacity - 1);
        close(fd);
    }
    size = SKY_MAX(size, 0);
    text[size] = '\0';
    return size;
}

/* Returns whether the line of /proc/PID/maps is of executable memory. */
static bool parse_mapping(char *line, struct sky_perf_mapping *mapping)
{
    uint64_t end;
    char access[5];
    int path = 0;

    line[strcspn(line, "\n")] = '\0';
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping->address, &end,
               access, &mapping->offset, &path) < 4)
        return false;
    mapping->size = end - mapping->address;
    mapping->path = path > 0 && line[path] ? line + path : "//anon";
    mapping->executable = strchr(access, 'x');
    return mapping->executable;
}

static int describe_mappings(pid_t pid, sky_record_fn *deliver, void *context)
{
    struct sky_perf_record record = {.type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid};
    FILE *file = fopen(proc_path(pid, "maps").text, "re");
    char *line = NULL;
    size_t capacity = 0;
    int result = 0;

    if (!file)
        return sky_fail_errno("cannot read the mappings of process %d", pid);
    while (result == 0 && getline(&line, &capacity, file) > 0)
        if (parse_mapping(line, &record.mapping))
            result = deliver(context, &record);
    free(line);
    fclose(file);
    return result;
}

int sky_running_describe(pid_t pid, const sky_tids *tids, sky_record_fn *deliver, void *context)
{
    SKY_VEC_EACH(tid, tids) {
        char name[32];
        struct sky_perf_record record = {
            .type = PERF_RECORD_COMM, .pid = pid, .tid = *tid, .time = sky_now(), .comm = name};

        sky_running_read(*tid, "comm", name, sizeof name);
        name[strcspn(name, "\n")] = '\0';
        SKY_TRY(deliver(context, &record));
    }
    return describe_mappings(pid, deliver, context);
}
