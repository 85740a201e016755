/*
 * Names the addresses of an open trace. Any thread may call any function, and results last until
 * the close. A lookup takes a lock and two searches: cache it, in block->user for example.
 * Text comes from the traced program, so print it through base/text.h.
 */
#pragma once

#include "base/out.h"
#include "format/reader.h"

struct sky_symbols;

enum sky_function_kind {
    SKY_FUNCTION_NAMED,
    SKY_FUNCTION_STRIPPED, /* its bounds are known; it is called module+0xSTART */
    SKY_FUNCTION_UNKNOWN,  /* all of a module's code that has no bounds; called as the module is */
};

/* One object for each function, whichever processes ran it: compare the pointers or the ids. */
struct sky_function {
    uint32_t id; /* dense, in order of first lookup: never let it decide the order of output */
    enum sky_function_kind kind;
    uint32_t module;         /* or SKY_NONE */
    uint64_t start, size;    /* link addresses; 0 outside modules, where code moves */
    const char *name;        /* demangled; a linkage table's stubs end in "@plt" */
    const char *symbol;      /* not demangled */
    const char *module_name; /* the file's base name, or [kernel], [jit] or [anon] */
};

struct sky_location {
    const struct sky_function *function; /* never NULL */
    uint64_t link_address;               /* as the module's ELF file has it; else the address */
    uint64_t offset;                     /* from the function's start; 0 is its entry */
    uint64_t remaining;                  /* bytes from here on that are in the same function */
};

int sky_symbols_open(struct sky_trace *trace, struct sky_symbols **symbols);
void sky_symbols_close(struct sky_symbols *symbols); /* accepts NULL */

/* Fails only for lack of memory. In an unknown function, `offset` is the link address. */
int sky_symbols_locate(struct sky_symbols *symbols, uint32_t space, uint32_t generation,
                       uint64_t address, struct sky_location *location);
const struct sky_function *sky_symbols_function(struct sky_symbols *symbols, uint32_t id);

/* Writes name+0x1f, or module+0x1234 where there is no name, safely. Returns the width. */
size_t sky_out_location(struct sky_out *out, const struct sky_location *location);

/*
 * Whether a user who typed `pattern` means this function: its name, with or without parameters, or
 * its symbol; or a shell pattern for one of them. A compiler's clones (f.cold, f.isra.0) match too.
 */
bool sky_function_matches(const struct sky_function *function, const char *pattern);
/* An order that is the same in every run: by name, module name and start. */
int sky_function_compare(const struct sky_function *a, const struct sky_function *b);

/* --- What needs the module's files. They are used only if their build id is the trace's. */

struct sky_source {
    const char *function, *symbol; /* demangled and not; NULL if unknown */
    const char *file;              /* NULL if unknown */
    uint32_t line;
    uint32_t discriminator;
    uint32_t function_line; /* where the function is declared */
};

/* The innermost file and line of a link address, without the function. False if there is none. */
bool sky_symbols_line(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                      struct sky_source *source);

/*
 * The frames at a link address, innermost first: inlined functions, then the real one. Returns how
 * many there are, at most `capacity`; 0 without debug information or for module SKY_NONE.
 * For a return address, ask about the byte before it.
 */
size_t sky_symbols_frames(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                          struct sky_source *frames, size_t capacity);

/* Copies up to `size` bytes of a module's file, for code that was only sampled. Returns how many.
 */
size_t sky_symbols_file_code(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                             uint8_t *bytes, size_t size);

/* Why a module has no source lines, or NULL if it has. */
const char *sky_symbols_why_no_lines(struct sky_symbols *symbols, uint32_t module);

/* A line of a source file, without its line end and not NUL-terminated; or NULL. */
const char *sky_symbols_source_text(struct sky_symbols *symbols, const struct sky_source *source,
                                    size_t *length);
