#include "sources/qemu/kernel_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct naming {
    const struct qemu_view *view;
    SKY_VEC(struct sky_mapping) modules;
    struct sky_map written;
};

static int naming_add_modules(struct naming *naming, const char *text)
{
    struct sky_writer *writer = naming->view->code->writer;
    for (const char *line = text; line; line = strchr(line + 1, '\n')) {
        char name[64], path[sizeof name + 2];
        struct sky_mapping mapping = {0};
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mapping.size,
                   &mapping.address) != 3)
            break;
        snprintf(path, sizeof path, "[%s]", name);
        int module = sky_writer_add_module(writer, &(struct sky_module){.path = path});
        SKY_TRY(module);
        mapping.module = module;
        SKY_TRY(SKY_VEC_PUSH(&naming->modules, mapping));
        SKY_TRY(sky_writer_mapping(writer, naming->view->space, &mapping));
    }
    return 0;
}

static int naming_write(struct naming *naming, struct sky_name name)
{
    struct sky_writer *writer = naming->view->code->writer;
    if (sky_map_find(&naming->written, name.start))
        return 0;
    SKY_TRY(sky_map_put(&naming->written, name.start, 1));
    SKY_VEC_EACH(module, &naming->modules) {
        if (name.start - module->address < module->size) {
            name.start -= module->address;
            return sky_writer_module_name(writer, module->module, &name);
        }
    }
    return sky_writer_space_name(writer, naming->view->space, &name);
}

/* Assembly code runs from one symbol into the next. */
static int naming_add_block(struct naming *naming, const struct sky_kallsyms *symbols,
                            const struct qemu_block *block)
{
    const struct sky_name *name;
    for (uint64_t pc = block->pc; pc - block->pc < block->size; pc = name->start + name->size) {
        name = sky_kallsyms_find(symbols, pc);
        if (!name)
            break;
        SKY_TRY(naming_write(naming, *name));
    }
    return 0;
}

int qemu_name_kernel(const struct qemu_view *view, const struct sky_kallsyms *symbols,
                     const char *modules)
{
    struct naming naming = {.view = view};
    int result = naming_add_modules(&naming, modules);
    SKY_VEC_EACH(block, &view->code->blocks)
        if (result == 0 && block->has_run && block->mapping.module == SKY_NONE)
            result = naming_add_block(&naming, symbols, block);
    SKY_VEC_FREE(&naming.modules);
    sky_map_free(&naming.written);
    return result;
}
