#include "sources/perf/modules.h"

#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

static const char vdso_path[] = "[vdso]";

static int remember(struct sky_perf_modules *modules, int module, const char *path, bool readable)
{
    SKY_TRY(module);
    SKY_TRY(SKY_VEC_EXTEND(&modules->list, (size_t)module + 1));

    struct sky_perf_module *entry = &modules->list.items[module];

    if (!entry->name)
        entry->name = sky_arena_printf(&modules->names, "%s", basename(path));
    entry->readable |= readable;
    return entry->name ? module : sky_fail_nomem();
}

static int add_unreadable(struct sky_perf_modules *modules, const struct sky_module *module)
{
    return remember(modules, sky_writer_add_module(modules->writer, module), module->path, false);
}

int sky_perf_modules_open(struct sky_perf_modules *modules, struct sky_writer *writer)
{
    *modules = (struct sky_perf_modules){.writer = writer};
    SKY_TRY(sky_namer_open(writer, &modules->namer));

    int kernel = add_unreadable(modules, &(struct sky_module){.path = SKY_KERNEL_MODULE});

    modules->kernel = kernel;
    return SKY_MIN(kernel, 0);
}

void sky_perf_modules_close(struct sky_perf_modules *modules)
{
    sky_namer_close(modules->namer);
    SKY_VEC_FREE(&modules->changed);
    SKY_VEC_FREE(&modules->list);
    SKY_VEC_FREE(&modules->module_by_identity);
    sky_intern_free(&modules->identities);
    sky_arena_free(&modules->names);
    sky_kallsyms_free(&modules->kallsyms);
    sky_map_free(&modules->kernel_names_written);
}

/* Every 64-bit process gets the same vDSO from one kernel, so ours stands in for theirs. */
static int open_own_vdso(struct sky_elf **elf)
{
    const ElfW(Ehdr) *image = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

    if (!image)
        return SKY_ERR_NOT_FOUND;
    return sky_elf_open_memory(vdso_path, image,
                               image->e_shoff + (size_t)image->e_shnum * image->e_shentsize, elf);
}

static int add_new(struct sky_perf_modules *modules, const struct sky_perf_mapping *mapping)
{
    struct sky_module module = {.path = mapping->path, .build_id_size = mapping->build_id_size};
    struct sky_elf *elf = NULL;
    int opened = SKY_ERR_NOT_FOUND;

    if (module.build_id_size > 0)
        memcpy(module.build_id, mapping->build_id, module.build_id_size);
    if (module.path[0] == '/')
        opened = sky_elf_open_module(&module, &elf);
    else if (modules->same_kernel && strcmp(module.path, vdso_path) == 0 && mapping->address >> 32)
        opened = open_own_vdso(&elf);
    if (opened == 0)
        return remember(modules, sky_namer_add_elf(modules->namer, elf), module.path, true);
    if (module.path[0] == '/') {
        const char *path = sky_arena_printf(&modules->names, "%s", module.path);

        SKY_TRY(path ? SKY_VEC_PUSH(&modules->changed, path) : sky_fail_nomem());
    }
    return add_unreadable(modules, &module);
}

static int add_once(struct sky_perf_modules *modules, const struct sky_perf_mapping *mapping)
{
    struct {
        uint8_t build_id[SKY_PERF_BUILD_ID_MAX];
        char path[PATH_MAX];
    } identity;

    memset(identity.build_id, 0, sizeof identity.build_id);
    if (mapping->build_id_size > 0)
        memcpy(identity.build_id, mapping->build_id, mapping->build_id_size);
    snprintf(identity.path, sizeof identity.path, "%s", mapping->path);

    int id = sky_intern(&modules->identities, &identity,
                        sizeof identity.build_id + strlen(identity.path));

    SKY_TRY(id);
    if ((size_t)id == modules->module_by_identity.count) {
        int module = add_new(modules, mapping);

        SKY_TRY(module);
        SKY_TRY(SKY_VEC_PUSH(&modules->module_by_identity, module));
    }
    return (int)modules->module_by_identity.items[id];
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "[heap]", "[stack", "[anon", "/SYSV"};

    for (size_t i = 0; i < SKY_COUNT_OF(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

int sky_perf_modules_add(struct sky_perf_modules *modules, const struct sky_perf_mapping *mapping,
                         uint32_t *module)
{
    int found;

    *module = SKY_NONE;
    if (is_anonymous(mapping->path))
        return 0;
    if (mapping->path[0] == '/' && mapping->build_id_size == 0) {
        /* Without a build id, only the file itself can tell that it was replaced meanwhile. */
        found = sky_namer_add_file(modules->namer, mapping->path);
        found = remember(modules, found, mapping->path,
                         found >= 0 && sky_namer_elf(modules->namer, found));
    } else {
        found = add_once(modules, mapping);
    }
    SKY_TRY(found);
    *module = found;
    return 0;
}

static int hit_kernel(struct sky_perf_modules *modules, uint64_t address,
                      struct sky_code_place *place)
{
    if (modules->same_kernel && !modules->kallsyms_read) {
        modules->kallsyms_read = true;
        /* Where the list cannot be read, the addresses stay without names. */
        if (sky_kallsyms_read(&modules->kallsyms, "/proc/kallsyms") == SKY_ERR_NOMEM)
            return SKY_ERR_NOMEM;
    }

    const struct sky_name *name = sky_kallsyms_find(&modules->kallsyms, address);

    if (!name)
        return 0;
    if (place)
        *place =
            (struct sky_code_place){place->module, name->text, name->start, address - name->start};
    if (sky_map_find(&modules->kernel_names_written, name->start))
        return 0;
    SKY_TRY(sky_map_put(&modules->kernel_names_written, name->start, 1));
    return sky_writer_module_name(modules->writer, modules->kernel, name);
}

static int locate_in_file(struct sky_elf *elf, uint64_t offset, struct sky_code_place *place)
{
    uint64_t address = sky_module_link_address(sky_elf_module(elf), offset);
    struct sky_elf_function function;

    SKY_TRY(sky_elf_function_at(elf, address, &function));
    *place = (struct sky_code_place){place->module, function.symbol, function.start,
                                     address - function.start};
    return 0;
}

int sky_perf_modules_hit(struct sky_perf_modules *modules, uint32_t module, uint64_t offset,
                         struct sky_code_place *place)
{
    const struct sky_perf_module *entry = module == SKY_NONE ? NULL : &modules->list.items[module];

    if (place)
        *place = (struct sky_code_place){entry ? entry->name : "[anon]", "", 0, offset};
    if (module == modules->kernel)
        return hit_kernel(modules, offset, place);
    if (!entry || !entry->readable)
        return 0;
    SKY_TRY(sky_namer_ran(modules->namer, module, offset, 1));
    return place ? locate_in_file(sky_namer_elf(modules->namer, module), offset, place) : 0;
}
