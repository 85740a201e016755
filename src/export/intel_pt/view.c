#include "export/intel_pt/view.h"

struct view_module {
    bool tried;
    struct sky_mapped file; /* empty if it cannot be read */
};

enum {
    VIEW_MAX_KERNEL_FUNCTION = 1 << 20
};

static bool view_holds(const struct sky_span *piece, const struct view_code *code)
{
    return piece && piece->bytes && piece->start <= code->address &&
           code->address + code->size <= piece->end &&
           memcmp(piece->bytes + (code->address - piece->start), code->bytes, code->size) == 0;
}

static const struct sky_span *view_find(const struct view *view, const struct view_code *code)
{
    if (records_in_kernel(code->address))
        return sky_overlay_find(&view->kernel, code->address, code->address + 1);
    if (code->process >= view->processes.count)
        return NULL;
    return sky_overlay_find(&view->processes.items[code->process], code->address,
                            code->address + 1);
}

/* The code must lie in one piece: perf reads on in a file past the end of its mapping. */
bool view_shows(const struct view *view, const struct view_code *code)
{
    return view_holds(view_find(view, code), code);
}

static int view_put(struct view *view, uint32_t process, struct sky_span piece)
{
    SKY_TRY(SKY_VEC_EXTEND(&view->processes, (size_t)process + 1));
    int replaced = sky_overlay_put(
        records_in_kernel(piece.start) ? &view->kernel : &view->processes.items[process], piece);
    view->epoch += replaced > 0;
    return SKY_MIN(replaced, 0);
}

/* The function around `address`, with its start as an address; its text is NULL if unknown. */
static struct sky_name view_function(const struct view *view, const struct view_code *code,
                                     uint64_t address)
{
    const struct sky_name *name =
        sky_trace_find_space_name(view->trace, code->space, code->generation, address);
    if (name)
        return *name;
    const struct sky_mapping *mapping =
        sky_trace_find_mapping(view->trace, code->space, code->generation, address);
    if (!mapping || mapping->module == SKY_NONE)
        return (struct sky_name){0};
    uint64_t bias = mapping->address - mapping->offset;
    name = sky_trace_find_module_name(view->trace, mapping->module, address - bias);
    if (!name)
        return (struct sky_name){0};
    return (struct sky_name){.start = name->start + bias, .size = name->size, .text = name->text};
}

/* Gives perf a kernel symbol that holds `address` and is clear of the others. */
static int view_add_kernel_symbol(struct view *view, const struct view_code *code, uint64_t address)
{
    struct sky_name name = view_function(view, code, address);
    struct sky_span range = {.start = name.start, .end = name.start + name.size};
    if (!name.text || name.size > VIEW_MAX_KERNEL_FUNCTION || range.end <= address)
        range = (struct sky_span){.start = address, .end = code->address + code->size};
    const struct sky_span *other;
    while ((other = sky_overlay_find(&view->kernel_symbols, range.start, range.end))) {
        if (other->end <= address)
            range.start = other->end;
        else
            range.end = other->start;
    }
    records_kernel_symbol(view->records, code->task, range.start,
                          (uint32_t)(range.end - range.start), name.text ? name.text : "[unknown]");
    return sky_overlay_put(&view->kernel_symbols, range);
}

/* A poke reaches one symbol only. */
static int view_reveal_kernel(struct view *view, const struct view_code *code)
{
    uint64_t end = code->address + code->size;
    for (uint64_t at = code->address; at < end;) {
        const struct sky_span *symbol = sky_overlay_find(&view->kernel_symbols, at, at + 1);
        if (!symbol) {
            SKY_TRY(view_add_kernel_symbol(view, code, at));
            continue;
        }
        uint16_t size = (uint16_t)SKY_MIN(SKY_MIN(end, symbol->end) - at, RECORDS_MAX_POKE);
        records_poke(view->records, code->task, at, code->bytes + (at - code->address), 0, size);
        at += size;
    }
    uint8_t *copy = (uint8_t *)sky_arena_copy(&view->kernel_bytes, code->bytes, code->size);
    if (!copy)
        return sky_fail_nomem();
    return view_put(view, code->process, (struct sky_span){code->address, end, copy, NULL});
}

/* Maps the whole of the file that `code` came from, if that helps. Returns 1 if it did. */
static int view_reveal_file(struct view *view, const struct view_code *code)
{
    const struct sky_mapping *mapping =
        sky_trace_find_mapping(view->trace, code->space, code->generation, code->address);
    const struct sky_module *module =
        mapping ? sky_trace_module(view->trace, mapping->module) : NULL;
    const struct sky_span *shown = view_find(view, code);
    /* Mapping it again would hide its patched parts, and the two could take turns for ever. */
    if (!module || module->path[0] != '/' || (shown && shown->owner == mapping))
        return 0;

    SKY_TRY(SKY_VEC_EXTEND(&view->modules, (size_t)mapping->module + 1));
    struct view_module *known = &view->modules.items[mapping->module];
    if (!known->tried && sky_file_map(&known->file, module->path) < 0)
        known->file = (struct sky_mapped){0};
    known->tried = true;
    if (mapping->offset >= known->file.size)
        return 0;
    uint64_t size = SKY_MIN(mapping->size, known->file.size - mapping->offset);
    struct sky_span piece = {mapping->address, mapping->address + size,
                             known->file.bytes + mapping->offset, mapping};
    if (!view_holds(&piece, code))
        return 0;
    records_mapping(view->records, code->task, piece.start, size, mapping->offset, module->path);
    SKY_TRY(view_put(view, code->process, piece));
    return 1;
}

int view_reveal(struct view *view, const struct view_code *code)
{
    if (records_in_kernel(code->address))
        return view_reveal_kernel(view, code);
    int from_file = view_reveal_file(view, code);
    if (from_file)
        return SKY_MIN(from_file, 0);

    const struct sky_span *shown = view_find(view, code);
    struct sky_span piece = {code->address, code->address + code->size, NULL,
                             shown ? shown->owner : NULL};
    uint64_t offset;
    SKY_TRY(code_file_add(&view->code_file, code->address, code->bytes, code->size,
                          view_function(view, code, code->address).text, &offset, &piece.bytes));
    records_mapping(view->records, code->task, code->address, code->size, offset,
                    view->code_file.path);
    return view_put(view, code->process, piece);
}

int view_forget(struct view *view, uint32_t process, uint64_t address, uint64_t size)
{
    const struct sky_span *shown =
        view_find(view, &(struct view_code){.process = process, .address = address});
    return view_put(view, process,
                    (struct sky_span){address, address + size, NULL, shown ? shown->owner : NULL});
}

void view_clear(struct view *view, uint32_t process)
{
    if (process < view->processes.count)
        sky_overlay_free(&view->processes.items[process]);
    view->epoch++;
}

void view_free(struct view *view)
{
    SKY_VEC_EACH(process, &view->processes)
        sky_overlay_free(process);
    SKY_VEC_EACH(module, &view->modules)
        sky_file_unmap(&module->file);
    SKY_VEC_FREE(&view->processes);
    SKY_VEC_FREE(&view->modules);
    sky_overlay_free(&view->kernel_symbols);
    sky_overlay_free(&view->kernel);
    sky_arena_free(&view->kernel_bytes);
    code_file_free(&view->code_file);
}
