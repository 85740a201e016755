#include "symbols/debug.h"

#include "base/companion.h"
#include "symbols/names.h"

static bool debug_load_library(struct sky_debug *debug)
{
    if (debug->library)
        return true;
    const char *folders = getenv("SKYTRACE_DEBUG_PATH");
    if (folders && *folders)
        debug->search_path =
            sky_arena_printf(&debug->strings, "%s::.debug:/usr/lib/debug", folders);
    debug->library = sky_module_symbol("dwarf", "sky_dwarf_module", "libdw");
    return debug->library != NULL;
}

static const char *debug_copy(struct sky_debug *debug, const char *text)
{
    return sky_arena_copy(&debug->strings, text, strlen(text));
}

/* With the lock held. NULL if there is no such module, or no memory. */
static struct debug_module *debug_open(struct sky_debug *debug, uint32_t index)
{
    const struct sky_module *module = sky_trace_module(debug->trace, index);
    if (!module || SKY_VEC_EXTEND(&debug->modules, (size_t)index + 1) < 0)
        return NULL;
    struct debug_module *state = &debug->modules.items[index];
    if (state->opened)
        return state;
    state->opened = true;
    if (sky_elf_open_module(module, &state->elf) < 0)
        state->problem = debug_copy(debug, sky_error_message());
    else
        state->problem =
            sky_arena_printf(&debug->strings, "%s has no debug information", module->path);
    return state;
}

/* Takes the lock, which the caller releases. */
static struct sky_dwarf *debug_lock_dwarf(struct sky_debug *debug, uint32_t index)
{
    pthread_mutex_lock(&debug->lock);
    struct debug_module *state = debug_open(debug, index);
    if (!state || state->dwarf_opened)
        return state ? state->dwarf : NULL;
    state->dwarf_opened = true;
    const struct sky_module *module = sky_trace_module(debug->trace, index);
    if (!module->build_id_size)
        return NULL;
    if (debug_load_library(debug))
        state->dwarf =
            debug->library->open(module, state->elf ? module->path : NULL, debug->search_path);
    else
        state->problem = debug_copy(debug, sky_error_message());
    return state->dwarf;
}

size_t sky_symbols_file_code(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                             uint8_t *bytes, size_t size)
{
    struct sky_debug *debug = sky_symbols_debug(symbols);
    pthread_mutex_lock(&debug->lock);
    struct debug_module *state = debug_open(debug, module);
    size_t available = 0;
    const uint8_t *code =
        state && state->elf ? sky_elf_bytes(state->elf, link_address, &available) : NULL;
    size = SKY_MIN(size, available);
    if (code)
        memcpy(bytes, code, size);
    pthread_mutex_unlock(&debug->lock);
    return size;
}

const char *sky_debug_symbol(struct sky_debug *debug, uint32_t module, uint64_t start)
{
    const char *symbol = NULL;
    struct sky_dwarf *dwarf = debug_lock_dwarf(debug, module);
    if (dwarf) {
        struct debug_module *state = &debug->modules.items[module];
        struct sky_module file = *sky_trace_module(debug->trace, module);
        if (!state->symbols_opened && (file.path = debug->library->file(dwarf)))
            sky_elf_open_module(&file, &state->symbols);
        state->symbols_opened = true;
        struct sky_elf_function function;
        if (state->symbols && sky_elf_function_at(state->symbols, start, &function) == 0 &&
            function.start == start && *function.symbol)
            symbol = debug_copy(debug, function.symbol);
    }
    pthread_mutex_unlock(&debug->lock);
    return symbol;
}

bool sky_symbols_line(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                      struct sky_source *source)
{
    *source = (struct sky_source){0};
    struct sky_debug *debug = sky_symbols_debug(symbols);
    struct sky_dwarf *dwarf = debug_lock_dwarf(debug, module);
    bool found = dwarf && debug->library->line(dwarf, link_address, source);
    pthread_mutex_unlock(&debug->lock);
    return found;
}

/* The demangled symbol, or NULL if it is not mangled. */
static const char *debug_demangle(struct sky_debug *debug, const char *symbol)
{
    int id = symbol ? sky_intern_string(&debug->symbols, symbol) : -1;
    if (id < 0)
        return NULL;
    if ((size_t)id >= debug->names.count) {
        char buffer[SKY_LONGEST_NAME];
        if (SKY_VEC_EXTEND(&debug->names, (size_t)id + 1) < 0)
            return NULL;
        if (sky_demangle(symbol, true, buffer) == buffer)
            debug->names.items[id] = debug_copy(debug, buffer);
    }
    return debug->names.items[id];
}

size_t sky_symbols_frames(struct sky_symbols *symbols, uint32_t module, uint64_t link_address,
                          struct sky_source *frames, size_t capacity)
{
    struct sky_debug *debug = sky_symbols_debug(symbols);
    struct sky_dwarf *dwarf = debug_lock_dwarf(debug, module);
    size_t count = dwarf ? debug->library->frames(dwarf, link_address, frames, capacity) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *demangled = debug_demangle(debug, frames[i].symbol);
        if (demangled || !frames[i].function)
            frames[i].function = demangled ? demangled : frames[i].symbol;
    }
    pthread_mutex_unlock(&debug->lock);
    return count;
}

const char *sky_symbols_why_no_lines(struct sky_symbols *symbols, uint32_t module)
{
    struct sky_debug *debug = sky_symbols_debug(symbols);
    struct sky_dwarf *dwarf = debug_lock_dwarf(debug, module);
    const char *problem = "the code is not from a file";
    if (dwarf && debug->library->has_lines(dwarf))
        problem = NULL;
    else if (module < debug->modules.count && debug->modules.items[module].problem)
        problem = debug->modules.items[module].problem;
    pthread_mutex_unlock(&debug->lock);
    return problem;
}

/* With the lock held. A file that cannot be read has no lines. */
static const struct source_file *debug_source_file(struct sky_debug *debug, const char *path)
{
    int id = sky_intern_string(&debug->paths, path);
    if (id >= 0 && (size_t)id < debug->sources.count)
        return &debug->sources.items[id];
    if (id < 0 || SKY_VEC_EXTEND(&debug->sources, (size_t)id + 1) < 0)
        return NULL;
    struct source_file *file = &debug->sources.items[id];
    sky_file_map(&file->text, path);
    for (size_t at = 0; at < file->text.size && SKY_VEC_PUSH(&file->line_starts, at) == 0;) {
        const uint8_t *end = memchr(file->text.bytes + at, '\n', file->text.size - at);
        at = end ? (size_t)(end - file->text.bytes) + 1 : file->text.size;
    }
    return file;
}

const char *sky_symbols_source_text(struct sky_symbols *symbols, const struct sky_source *source,
                                    size_t *length)
{
    struct sky_debug *debug = sky_symbols_debug(symbols);
    pthread_mutex_lock(&debug->lock);
    const struct source_file *file = source->file ? debug_source_file(debug, source->file) : NULL;
    const char *text = NULL;
    *length = 0;
    if (file && source->line && source->line <= file->line_starts.count) {
        const size_t *start = &file->line_starts.items[source->line - 1];
        text = (const char *)file->text.bytes + *start;
        *length = (source->line < file->line_starts.count ? start[1] : file->text.size) - *start;
        while (*length && (text[*length - 1] == '\n' || text[*length - 1] == '\r'))
            --*length;
    }
    pthread_mutex_unlock(&debug->lock);
    return text;
}

void sky_debug_free(struct sky_debug *debug)
{
    SKY_VEC_EACH(module, &debug->modules) {
        if (module->dwarf)
            debug->library->close(module->dwarf);
        sky_elf_close(module->elf);
        sky_elf_close(module->symbols);
    }
    SKY_VEC_EACH(file, &debug->sources) {
        sky_file_unmap(&file->text);
        SKY_VEC_FREE(&file->line_starts);
    }
    SKY_VEC_FREE(&debug->modules);
    SKY_VEC_FREE(&debug->names);
    SKY_VEC_FREE(&debug->sources);
    sky_intern_free(&debug->symbols);
    sky_intern_free(&debug->paths);
    sky_arena_free(&debug->strings);
    pthread_mutex_destroy(&debug->lock);
}
