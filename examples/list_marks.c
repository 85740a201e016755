/*
 * Lists the marks of a trace, with the function that each came from.
 *
 *     list_marks TRACE
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <skytrace/reader.h>

/* Names come from the traced program, and must not steer the terminal. */
static void print_name(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++)
        putchar(isprint((unsigned char)name[i]) ? name[i] : '?');
}

static int list_marks(struct sky_reader *reader, uint32_t number)
{
    struct sky_thread_info thread;
    struct sky_symbol_info origin;
    struct sky_item item;
    int more;

    if (sky_reader_thread(reader, number, &thread) < 0 || sky_reader_seek(reader, number, 0) < 0)
        return -1;
    while ((more = sky_reader_next_event(reader, &item)) > 0) {
        if (strcmp(item.event->kind, "mark") != 0)
            continue;
        if (sky_reader_symbol(reader, item.event->values[0], &origin) < 0)
            return -1;
        printf("thread %u at %" PRIu64 ": ", thread.tid, item.position);
        print_name(item.event->data, item.event->data_size);
        printf(" from ");
        print_name(origin.function, strlen(origin.function));
        putchar('\n');
    }
    return more;
}

int main(int argc, char **argv)
{
    struct sky_reader *reader;

    if (argc != 2) {
        fprintf(stderr, "usage: %s TRACE\n", argv[0]);
        return 2;
    }

    int result = sky_reader_open(argv[1], &reader);

    for (uint32_t thread = 0; result == 0 && thread < sky_reader_thread_count(reader); thread++)
        result = list_marks(reader, thread);
    if (result < 0)
        fprintf(stderr, "%s\n", sky_last_error());
    sky_reader_close(reader);
    return result < 0;
}
