#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct sky_proc_path sky_proc_path(pid_t pid, const char *name)
{
    struct sky_proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

size_t sky_proc_read(pid_t pid, const char *name, char *text, size_t capacity)
{
    int fd = open(sky_proc_path(pid, name).text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    if (fd >= 0)
        close(fd);
    size = SKY_MAX(size, 0);
    text[size] = '\0';
    return size;
}

int sky_proc_threads(pid_t pid, sky_tids *tids)
{
    DIR *folder = opendir(pid ? sky_proc_path(pid, "task").text : "/proc");
    if (!folder && errno == ENOENT)
        return sky_fail(SKY_ERR_NOT_FOUND, "there is no process %d", pid);
    if (!folder)
        return sky_fail_errno("cannot list the threads of process %d", pid);
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0)
            result = SKY_VEC_PUSH(tids, tid);
    }
    closedir(folder);
    return result;
}

long sky_proc_status(pid_t pid, const char *field)
{
    char text[8192], key[32];
    sky_proc_read(pid, "status", text, sizeof text);
    snprintf(key, sizeof key, "\n%s", field);
    char *line = strstr(text, key);
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    return last ? strtol(last, NULL, 10) : 0;
}

bool sky_proc_same_file(pid_t pid, int its_fd, int our_fd)
{
    char name[32];
    struct stat its, ours;
    snprintf(name, sizeof name, "fd/%d", its_fd);
    return !stat(sky_proc_path(pid, name).text, &its) && !fstat(our_fd, &ours) &&
           its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;
}

/* "start-end rwxp offset major:minor inode path" */
static struct sky_proc_mapping parse_mapping(char *line)
{
    struct sky_proc_mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
                         (line[3] == 'x' ? PROT_EXEC : 0);
    mapping.shared = line[4] == 's';
    mapping.offset = strtoull(line + 5, &line, 16);
    mapping.inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
    *strchrnul(line, '\n') = '\0';
    mapping.path = line + strspn(line, " ");
    return mapping;
}

int sky_proc_mappings(pid_t pid,
                      int (*visit)(void *context, const struct sky_proc_mapping *mapping),
                      void *context)
{
    FILE *file = fopen(sky_proc_path(pid, "maps").text, "re");
    if (!file)
        return sky_fail_errno("cannot read the mappings of process %d", pid);
    char *line = NULL;
    size_t capacity = 0;
    int result = 0;
    while (result == 0 && getline(&line, &capacity, file) > 0) {
        struct sky_proc_mapping mapping = parse_mapping(line);
        result = visit(context, &mapping);
    }
    free(line);
    fclose(file);
    return result;
}
