/*
 * Reading a trace, one thread at a time, as blocks or instructions with events between them.
 *
 *     sky_reader_open("trace.sky", &reader);
 *     for (uint32_t thread = 0; thread < sky_reader_thread_count(reader); thread++) {
 *         sky_reader_seek(reader, thread, 0);
 *         while (sky_reader_next_block(reader, &item) > 0)
 *             ...
 *     }
 *     sky_reader_close(reader);
 *
 * A reader serves one thread of yours at a time; open several to work in parallel.
 */
#ifndef SKYTRACE_READER_H
#define SKYTRACE_READER_H

#include <skytrace/error.h>
#include <stddef.h>
#include <stdint.h>

struct sky_reader;

/* How a run of instructions ends. */
enum sky_exit {
    SKY_EXIT_NONE, /* not in a branch */
    SKY_EXIT_JUMP,
    SKY_EXIT_CALL,
    SKY_EXIT_RETURN,
    SKY_EXIT_SYSCALL,
    SKY_EXIT_RESUME /* a return from a trap handler */
};

/* Instructions that ran one after the other. */
struct sky_item_code {
    uint64_t address;
    const uint8_t *bytes; /* as they were when they ran */
    uint32_t size;
    uint32_t instructions;
    enum sky_exit exit;
    uint64_t branch_address; /* unless the exit is SKY_EXIT_NONE */
    uint64_t next;           /* where the flow goes on */
    uint8_t conditional, indirect, taken;
};

struct sky_item_event {
    const char *kind;       /* "mark", "sample", "system call"...: see docs/library.md */
    uint64_t time;          /* CLOCK_MONOTONIC nanoseconds, or 0 */
    const uint64_t *values; /* eight, whose meaning depends on the kind */
    const void *data;       /* such as a mark's name, with no closing NUL */
    size_t data_size;
    const uint64_t *chain; /* return addresses, innermost first */
    size_t chain_size;
};

/* Exactly one of `code` and `event` is not NULL. Both last until the reader next moves. */
struct sky_item {
    uint64_t position; /* instructions that the thread ran before it */
    const struct sky_item_code *code;
    const struct sky_item_event *event;
};

/* Text lasts until the reader is closed. It comes from the traced program: escape it. */
struct sky_thread_info {
    uint32_t pid, tid;
    const char *name;
};

struct sky_symbol_info {
    const char *function; /* demangled; made from the module's name where there is no symbol */
    const char *module;
    uint64_t offset; /* from the function's start */
};

/* Opens a trace, at the start of its first thread. */
SKY_API int sky_reader_open(const char *path, struct sky_reader **reader);
SKY_API void sky_reader_close(struct sky_reader *reader); /* accepts NULL */

/* Threads are numbered from 0, over all processes. */
SKY_API uint32_t sky_reader_thread_count(const struct sky_reader *reader);
SKY_API int sky_reader_thread(const struct sky_reader *reader, uint32_t thread,
                              struct sky_thread_info *info);
SKY_API int sky_reader_seek(struct sky_reader *reader, uint32_t thread, uint64_t position);

/* Each returns 1 with an item, or 0 at the end of the thread. They may be mixed. */
SKY_API int sky_reader_next_block(struct sky_reader *reader, struct sky_item *item);
SKY_API int sky_reader_next_instruction(struct sky_reader *reader, struct sky_item *item);
SKY_API int sky_reader_next_event(struct sky_reader *reader, struct sky_item *item);

/* Names an address, as things were mapped at the last item. */
SKY_API int sky_reader_symbol(struct sky_reader *reader, uint64_t address,
                              struct sky_symbol_info *info);

/* Why the trace, as far as it has been read, is not whole; or NULL. Gaps also appear as events. */
SKY_API const char *sky_reader_incomplete(const struct sky_reader *reader);

#endif
