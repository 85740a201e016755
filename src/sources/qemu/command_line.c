#include "sources/qemu/command_line.h"

#include <string.h>
#include <unistd.h>

#include "base/companion.h"

static int line_add(struct qemu_command_line *line, char *word)
{
    return word ? SKY_VEC_PUSH(&line->words, word) : sky_fail_nomem();
}

static int line_add_plugin(struct qemu_command_line *line, int channel)
{
    char path[PATH_MAX], escaped[2 * PATH_MAX], *to = escaped;
    SKY_TRY(sky_companion_path("qemu-plugin.so", path));
    for (const char *from = path; (*to++ = *from); from++)
        if (*from == ',')
            *to++ = ',';
    SKY_TRY(line_add(line, "-plugin"));
    return line_add(line, sky_arena_printf(&line->storage, "file=%s,channel=/proc/%d/fd/%d",
                                           escaped, getpid(), channel));
}

/* QEMU takes options with one dash or two. */
static bool line_is_option(const char *word, const char *option)
{
    return word[0] == '-' && strcmp(word + (word[1] == '-'), option) == 0;
}

/* Tasks move between CPUs, so the CPUs must take turns for their flows to have an order. */
static int line_add_machine_options(struct qemu_command_line *line, char *const argv[])
{
    bool has_accelerator = false;
    for (char *const *word = argv + 1; *word; word++) {
        bool is_accelerator = line_is_option(word[-1], "-accel");
        if (line_is_option(*word, "-enable-kvm") || strstr(*word, "accel=kvm") ||
            (is_accelerator && !strstr(*word, "tcg")))
            return sky_fail(SKY_ERR_USAGE, "only emulated code can be traced: remove '%s'", *word);
        if (is_accelerator && strstr(*word, "thread=multi"))
            return sky_fail(SKY_ERR_USAGE, "the virtual CPUs must take turns: remove thread=multi");
        if (line_is_option(*word, "-daemonize"))
            return sky_fail(SKY_ERR_USAGE, "QEMU must stay in the foreground: remove -daemonize");
        has_accelerator |= is_accelerator || strstr(*word, "accel=");
        SKY_TRY(line_add(line, is_accelerator
                                   ? sky_arena_printf(&line->storage, "%s,thread=single", *word)
                                   : *word));
    }
    if (has_accelerator)
        return 0;
    SKY_TRY(line_add(line, "-accel"));
    return line_add(line, "tcg,thread=single");
}

int qemu_command_line_build(struct qemu_command_line *line, char *const argv[], int channel)
{
    /* Something like env or taskset may come first. */
    char *const *qemu = argv;
    for (; *qemu && (strncmp(basename(*qemu), "qemu-", 5) != 0 || strchr(*qemu, '=')); qemu++)
        SKY_TRY(line_add(line, *qemu));
    if (!*qemu)
        return sky_fail(SKY_ERR_USAGE, "'%s' is not QEMU: give a command like 'qemu-aarch64 %s'",
                        argv[0], argv[0]);
    SKY_TRY(line_add(line, *qemu));
    SKY_TRY(line_add_plugin(line, channel));
    if (strstr(basename(*qemu), "-system"))
        SKY_TRY(line_add_machine_options(line, qemu));
    else
        while (*++qemu)
            SKY_TRY(line_add(line, *qemu));
    return SKY_VEC_PUSH(&line->words, NULL);
}

void qemu_command_line_free(struct qemu_command_line *line)
{
    SKY_VEC_FREE(&line->words);
    sky_arena_free(&line->storage);
}
