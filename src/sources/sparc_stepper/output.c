/* The trace, through the same writer as every other source. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "flow/runs.h"
#include "sources/sparc_stepper/stepper.h"

enum {
    FIRST_HIGH_DESCRIPTOR = 200
};

static struct sky_writer *writer;
static struct sky_image *image;
static struct sky_runs *runs;

static void output_discard(void)
{
    dprintf(STDERR_FILENO, "skytrace: %s\n", sky_error_message());
    sky_writer_abort(writer);
    writer = NULL;
}

static void output_check(int result)
{
    if (result < 0)
        output_discard();
}

/* Keeps the file's descriptor away from the numbers that the program will get. */
static int output_create(const char *path)
{
    int placeholders[FIRST_HIGH_DESCRIPTOR], count = 0;
    while (count < FIRST_HIGH_DESCRIPTOR && (placeholders[count] = open("/", O_PATH)) >= 0)
        count++;
    if (count < FIRST_HIGH_DESCRIPTOR && count)
        close(placeholders[--count]);
    int result = sky_writer_create(path, &writer);
    while (count)
        close(placeholders[--count]);
    return result;
}

static int output_start(const char *path, int argc, char **argv)
{
    if (!stepper_stubs_init())
        return sky_fail_errno("cannot make the stepper's memory executable");
    SKY_TRY(output_create(path));
    /* The kernel lays the arguments out one after the other. */
    struct sky_process process = {.pid = getpid(), .parent = SKY_NONE, .command = argv[0]};
    if (argc > 0)
        process.command_size = strchr(argv[argc - 1], '\0') + 1 - argv[0];
    SKY_TRY(sky_writer_property(writer, "source", "SPARC stepper"));
    SKY_TRY(sky_writer_add_process(writer, &process));
    SKY_TRY(sky_writer_add_thread(writer, &(struct sky_thread){.tid = gettid()}));
    SKY_TRY(sky_image_open(writer, 0, SKY_ARCH_SPARC64, &image));
    SKY_TRY(sky_runs_open(image, 0, &runs));
    SKY_TRY(sky_runs_event(runs, &(struct sky_event){.kind = SKY_EVENT_THREAD_START,
                                                     .time = sky_now(),
                                                     .thread = {getpid(), gettid()}}));
    return sky_writer_publish(writer);
}

bool stepper_output_open(const char *path, int argc, char **argv)
{
    output_check(output_start(path, argc, argv));
    return writer;
}

void stepper_output_ran(uint64_t address, size_t size)
{
    if (writer && size)
        output_check(sky_runs_add(runs, address, stepper_pointer(address), size));
}

void stepper_output_event(uint64_t pc, struct sky_event event)
{
    event.time = sky_now();
    if (writer)
        output_check(sky_runs_arrive(runs, pc));
    if (writer)
        output_check(sky_runs_event(runs, &event));
}

void stepper_output_incomplete(const char *reason)
{
    if (writer)
        output_check(sky_writer_incomplete(writer, reason));
}

void stepper_output_close(int status)
{
    if (!writer)
        return;
    stepper_write_modules(writer, sky_image_space(image));
    if (status >= 0)
        sky_writer_set_status(writer, 0, status);
    int result = sky_runs_close(runs);
    if (result >= 0) {
        result = sky_writer_close(writer, NULL);
        writer = NULL;
    }
    output_check(result);
}
