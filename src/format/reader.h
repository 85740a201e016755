/* Reads a .sky file: everything but the flow, which flow/cursor.h walks.
 *
 * Opening reads the index and the small tables; the rest is read on first use. Any thread may call
 * any function. Pointers stay valid until the trace is closed. An index out of range gives NULL.
 *
 * Damage is not an error: what is intact is returned, the flow shows a gap, and the trace
 * remembers. So ask sky_trace_damage() after the work, and tell the user.
 */
#pragma once

#include "format/bytes.h"

struct sky_trace;

/* Chunks are numbered by thread, then in the order that they ran. */
struct sky_chunk {
    uint32_t thread, space;
    uint64_t position;     /* of its first instruction in the thread, and */
    uint64_t instructions; /* their number: SKY_UNKNOWN in a raw trace until sky_flow_measure() */
    uint64_t stored_size;
    bool packed;
    bool has_data;
};

/* Fails with SKY_ERR_SYSTEM, SKY_ERR_FORMAT (no trace), SKY_ERR_VERSION, SKY_ERR_LIMIT or
 * SKY_ERR_NOMEM. The message includes the path. */
int sky_trace_open(const char *path, struct sky_trace **trace);
void sky_trace_close(struct sky_trace *trace); /* accepts NULL */

uint64_t sky_trace_file_size(const struct sky_trace *trace);
bool sky_trace_packed(const struct sky_trace *trace);

/* Why the trace is incomplete (its source's reason, or else the damage), or NULL. */
const char *sky_trace_incomplete(const struct sky_trace *trace);

/* The first part of the file that was found cut off or unreadable so far, or NULL. */
const char *sky_trace_damage(const struct sky_trace *trace);

/* A value, or NULL. The keys can be listed from index 0 until NULL. */
const char *sky_trace_property(const struct sky_trace *trace, const char *key);
const char *sky_trace_property_key(const struct sky_trace *trace, uint32_t index);

uint32_t sky_trace_process_count(const struct sky_trace *trace);
uint32_t sky_trace_thread_count(const struct sky_trace *trace);
uint32_t sky_trace_space_count(const struct sky_trace *trace);
uint32_t sky_trace_module_count(const struct sky_trace *trace);
uint32_t sky_trace_chunk_count(const struct sky_trace *trace);

const struct sky_process *sky_trace_process(const struct sky_trace *trace, uint32_t process);
const struct sky_thread *sky_trace_thread(const struct sky_trace *trace, uint32_t thread);
const struct sky_space *sky_trace_space(const struct sky_trace *trace, uint32_t space);
const struct sky_module *sky_trace_module(const struct sky_trace *trace, uint32_t module);
const struct sky_chunk *sky_trace_chunk(const struct sky_trace *trace, uint32_t chunk);

/* Returns the number of the thread's chunks, which start at `*first`. */
uint32_t sky_trace_thread_chunks(const struct sky_trace *trace, uint32_t thread, uint32_t *first);

/* The thread's instructions, or SKY_UNKNOWN in a raw trace until sky_flow_measure(). */
uint64_t sky_trace_thread_length(const struct sky_trace *trace, uint32_t thread);

/* Notes what a walk counted in a whole raw chunk, and the positions that follow from it. */
void sky_trace_set_length(struct sky_trace *trace, uint32_t chunk, uint64_t instructions);

/* Call stacks that packing stored; opaque here. Empty if there are none, or if they are damaged:
 * that is not reported, since a walk gives the same. */
struct sky_bytes sky_trace_checkpoints(struct sky_trace *trace);

/* Mappings, names and code follow one rule: the newest that covers the address and whose generation
 * is at most `generation`, else the oldest that covers it. What a space inherits is included. */
const struct sky_mapping *sky_trace_find_mapping(struct sky_trace *trace, uint32_t space,
                                                 uint32_t generation, uint64_t address);
const struct sky_name *sky_trace_find_space_name(struct sky_trace *trace, uint32_t space,
                                                 uint32_t generation, uint64_t address);
const struct sky_name *sky_trace_find_module_name(struct sky_trace *trace, uint32_t module,
                                                  uint64_t offset);

/* Copies up to `size` bytes of code, and returns how many in a row the trace has. */
size_t sky_trace_read_code(struct sky_trace *trace, uint32_t space, uint32_t generation,
                           uint64_t address, void *bytes, size_t size);

/* Whole lists, oldest first; each returns the length. */
size_t sky_trace_mappings(struct sky_trace *trace, uint32_t space,
                          const struct sky_mapping **mappings);
size_t sky_trace_space_names(struct sky_trace *trace, uint32_t space,
                             const struct sky_name **names);
size_t sky_trace_module_names(struct sky_trace *trace, uint32_t module,
                              const struct sky_name **names);
