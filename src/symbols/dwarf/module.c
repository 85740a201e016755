/*
 * Lines and inlined frames through libdw. Its own searches by address are linear in a unit's size,
 * and need .debug_aranges, which clang leaves out; so units and scopes are indexed here.
 */
#include "symbols/dwarf/module.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "base/arena.h"
#include "base/map.h"
#include "symbols/dwarf/ranges.h"

enum {
    DEEPEST_NESTING = 512
};
/* DW_AT_GNU_discriminator, which not every dwarf.h has. */
enum {
    CALL_DISCRIMINATOR = 0x2136
};

/* A function, or a call that was inlined into scope `parent`. */
struct scope {
    Dwarf_Die die;
    uint32_t parent;
};

struct unit {
    Dwarf_Die die;
    Dwarf_Die contents; /* differs from `die` with split DWARF */
    bool indexed;
    SKY_VEC(struct scope) scopes;
    range_table ranges;
};

struct sky_dwarf {
    Dwfl_Callbacks callbacks;
    const char *elf_path;
    char *search_path;
    Dwfl *session;
    Dwfl_Module *module;
    bool indexed;
    SKY_VEC(struct unit) units;
    range_table ranges;
    struct sky_map full_paths; /* by the address of libdw's string */
    struct sky_arena strings;
};

/* Where the program itself is gone, its debug file alone will do. */
static int module_find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           char **path, Elf **elf)
{
    const struct sky_dwarf *dwarf = *data;
    if (dwarf->elf_path) {
        *path = strdup(dwarf->elf_path);
        return open(dwarf->elf_path, O_RDONLY | O_CLOEXEC);
    }
    void *no_data = NULL;
    int fd = dwfl_standard_find_debuginfo(module, &no_data, name, base, name, NULL, 0, path);
    return fd >= 0 ? fd : dwfl_build_id_find_elf(module, &no_data, name, base, path, elf);
}

static void module_close(struct sky_dwarf *dwarf)
{
    if (!dwarf)
        return;
    SKY_VEC_EACH(unit, &dwarf->units) {
        SKY_VEC_FREE(&unit->scopes);
        SKY_VEC_FREE(&unit->ranges);
    }
    SKY_VEC_FREE(&dwarf->units);
    SKY_VEC_FREE(&dwarf->ranges);
    sky_map_free(&dwarf->full_paths);
    sky_arena_free(&dwarf->strings);
    dwfl_end(dwarf->session);
    free(dwarf);
}

static struct sky_dwarf *module_open(const struct sky_module *module, const char *elf_path,
                                     const char *search_path)
{
    struct sky_dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (!dwarf)
        return NULL;
    dwarf->elf_path = elf_path;
    dwarf->search_path = (char *)search_path;
    dwarf->callbacks = (Dwfl_Callbacks){.find_elf = module_find_elf,
                                        .find_debuginfo = dwfl_standard_find_debuginfo,
                                        .section_address = dwfl_offline_section_address,
                                        .debuginfo_path = &dwarf->search_path};
    dwarf->session = dwfl_begin(&dwarf->callbacks);
    dwarf->module = dwarf->session ? dwfl_report_module(dwarf->session, module->path, 0, 1) : NULL;
    /* Once it knows the build id, libdwfl accepts no file with another. */
    if (!dwarf->module ||
        dwfl_module_report_build_id(dwarf->module, module->build_id, module->build_id_size, 0)) {
        module_close(dwarf);
        return NULL;
    }
    void **data;
    dwfl_module_info(dwarf->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
    *data = dwarf;
    dwfl_report_end(dwarf->session, NULL, NULL);
    return dwarf;
}

static const char *module_file(struct sky_dwarf *dwarf)
{
    const char *main_file = NULL, *debug_file = NULL;
    dwfl_module_getsymtab(dwarf->module);
    dwfl_module_info(dwarf->module, NULL, NULL, NULL, NULL, NULL, &main_file, &debug_file);
    return debug_file ? debug_file : main_file;
}

static void module_index_units(struct sky_dwarf *dwarf)
{
    Dwarf_Addr bias;
    Dwarf *debug = dwfl_module_getdwarf(dwarf->module, &bias);
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         debug && dwarf_get_units(debug, at, &at, NULL, &type, &unit.die, &unit.contents) == 0;) {
        if (type != DW_UT_skeleton || !unit.contents.addr)
            unit.contents = unit.die;
        if (SKY_VEC_PUSH(&dwarf->units, unit) < 0 ||
            sky_ranges_add(&dwarf->ranges, &unit.die, (uint32_t)dwarf->units.count - 1) < 0)
            break;
    }
    sky_ranges_index(&dwarf->ranges);
    dwarf->indexed = true;
}

static bool module_has_lines(struct sky_dwarf *dwarf)
{
    if (!dwarf->indexed)
        module_index_units(dwarf);
    return dwarf->ranges.count > 0;
}

static struct unit *module_unit(struct sky_dwarf *dwarf, uint64_t address)
{
    const struct range *range =
        module_has_lines(dwarf) ? sky_ranges_find(&dwarf->ranges, address) : NULL;
    return range ? &dwarf->units.items[range->owner] : NULL;
}

static const char *module_string(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t module_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0
                                                                                : (uint32_t)value;
}

/* A relative path starts in the directory where its unit was compiled. */
static const char *module_full_path(struct sky_dwarf *dwarf, struct unit *unit, const char *path)
{
    if (!path || *path == '/')
        return path;
    const uint64_t *known = sky_map_find(&dwarf->full_paths, (uintptr_t)path);
    if (known)
        return (const char *)(uintptr_t)*known;
    const char *folder = module_string(&unit->die, DW_AT_comp_dir);
    const char *full =
        folder && *folder == '/' ? sky_arena_printf(&dwarf->strings, "%s/%s", folder, path) : path;
    if (full)
        sky_map_put(&dwarf->full_paths, (uintptr_t)path, (uintptr_t)full);
    return full;
}

static bool module_line(struct sky_dwarf *dwarf, uint64_t address, struct sky_source *source)
{
    *source = (struct sky_source){0};
    struct unit *unit = module_unit(dwarf, address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    int number;
    if (!line || dwarf_lineno(line, &number) != 0)
        return false;
    source->file = module_full_path(dwarf, unit, dwarf_linesrc(line, NULL, NULL));
    source->line = (uint32_t)number;
    dwarf_linediscriminator(line, &source->discriminator);
    return source->file != NULL;
}

static int module_index_scopes(struct unit *unit, Dwarf_Die *outer, uint32_t parent, int depth)
{
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(outer, &die) != 0)
        return 0;
    do {
        int tag = dwarf_tag(&die);
        uint32_t inner = parent;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            inner = (uint32_t)unit->scopes.count;
            struct scope scope = {die, tag == DW_TAG_subprogram ? SKY_NONE : parent};
            SKY_TRY(SKY_VEC_PUSH(&unit->scopes, scope));
            SKY_TRY(sky_ranges_add(&unit->ranges, &die, inner));
        }
        SKY_TRY(module_index_scopes(unit, &die, inner, depth + 1));
    } while (dwarf_siblingof(&die, &die) == 0);
    return 0;
}

static void module_name_frame(Dwarf_Die *die, struct sky_source *frame)
{
    frame->symbol = module_string(die, DW_AT_linkage_name);
    if (!frame->symbol)
        frame->symbol = module_string(die, DW_AT_MIPS_linkage_name);
    frame->function = module_string(die, DW_AT_name);
    if (!frame->symbol)
        frame->symbol = frame->function;
    frame->function_line = module_number(die, DW_AT_decl_line);
}

static struct sky_source module_call_site(struct sky_dwarf *dwarf, struct unit *unit,
                                          Dwarf_Die *call)
{
    struct sky_source site = {.line = module_number(call, DW_AT_call_line),
                              .discriminator = module_number(call, CALL_DISCRIMINATOR)};
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&unit->contents, &files, NULL) == 0)
        site.file = module_full_path(
            dwarf, unit, dwarf_filesrc(files, module_number(call, DW_AT_call_file), NULL, NULL));
    return site;
}

static size_t module_frames(struct sky_dwarf *dwarf, uint64_t address, struct sky_source *frames,
                            size_t capacity)
{
    struct unit *unit = module_unit(dwarf, address);
    if (!unit || !capacity)
        return 0;
    if (!unit->indexed) {
        module_index_scopes(unit, &unit->contents, SKY_NONE, 0);
        sky_ranges_index(&unit->ranges);
        unit->indexed = true;
    }
    bool has_line = module_line(dwarf, address, &frames[0]);
    const struct range *range = sky_ranges_find(&unit->ranges, address);
    if (!range)
        return has_line;
    size_t count = 0;
    for (struct scope *scope = &unit->scopes.items[range->owner];;) {
        module_name_frame(&scope->die, &frames[count++]);
        if (scope->parent == SKY_NONE || count == capacity)
            return count;
        frames[count] = module_call_site(dwarf, unit, &scope->die);
        scope = &unit->scopes.items[scope->parent];
    }
}

const struct sky_dwarf_module sky_dwarf_module = {
    module_open, module_close, module_file, module_has_lines, module_line, module_frames,
};
