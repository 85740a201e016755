/* Names come straight from the symbol tables, as the target has no libelf. */
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "format/writer.h"
#include "sources/sparc_stepper/stepper.h"

struct listing {
    struct sky_writer *writer;
    uint32_t space;
};

static bool modules_holds(const struct sky_mapped *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

static void modules_write_table(struct sky_writer *writer, uint32_t module,
                                const struct sky_mapped *file, const Elf64_Shdr *sections,
                                size_t count, const Elf64_Shdr *table)
{
    const Elf64_Shdr *strings = &sections[table->sh_link < count ? table->sh_link : 0];
    if (!modules_holds(file, table->sh_offset, table->sh_size) || !strings->sh_size ||
        !modules_holds(file, strings->sh_offset, strings->sh_size) ||
        file->bytes[strings->sh_offset + strings->sh_size - 1])
        return;
    const Elf64_Sym *symbol = (const void *)(file->bytes + table->sh_offset);
    for (size_t left = table->sh_size / sizeof *symbol; left; left--, symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size || !symbol->st_shndx ||
            symbol->st_shndx >= count || symbol->st_name >= strings->sh_size)
            continue;
        const Elf64_Shdr *home = &sections[symbol->st_shndx];
        sky_writer_module_name(
            writer, module,
            &(struct sky_name){.start = symbol->st_value - home->sh_addr + home->sh_offset,
                               .size = symbol->st_size,
                               .text = (const char *)file->bytes + strings->sh_offset +
                                       symbol->st_name});
    }
}

static void modules_write_names(struct sky_writer *writer, uint32_t module, const char *path)
{
    struct sky_mapped file;
    if (sky_file_map(&file, path) < 0)
        return;
    const Elf64_Ehdr *header = (const void *)file.bytes;
    if (file.size >= sizeof *header &&
        modules_holds(&file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr))) {
        const Elf64_Shdr *sections = (const void *)(file.bytes + header->e_shoff), *table = NULL;
        for (size_t i = 0; i < header->e_shnum; i++)
            if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
                table = &sections[i];
        if (table)
            modules_write_table(writer, module, &file, sections, header->e_shnum, table);
    }
    sky_file_unmap(&file);
}

static void modules_find_build_id(const char *notes, size_t size, struct sky_module *module)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        size_t contents = at + sizeof *note + (note->n_namesz + 3) / 4 * 4;
        at = contents + (note->n_descsz + 3) / 4 * 4;
        if (note->n_type == NT_GNU_BUILD_ID && at <= size && note->n_descsz <= SKY_MAX_BUILD_ID) {
            module->build_id_size = note->n_descsz;
            memcpy(module->build_id, notes + contents, note->n_descsz);
        }
    }
}

static int modules_write(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct listing *listing = context;
    char path[PATH_MAX];
    struct sky_load loads[16];
    struct sky_module module = {.path = path, .loads = loads};
    if (!realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", path))
        module.path = info->dlpi_name;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_NOTE)
            modules_find_build_id(stepper_pointer(info->dlpi_addr + segment->p_vaddr),
                                  segment->p_memsz, &module);
        if (segment->p_type == PT_LOAD && module.load_count < SKY_COUNT_OF(loads))
            loads[module.load_count++] =
                (struct sky_load){segment->p_offset, segment->p_vaddr, segment->p_filesz};
    }
    int index = sky_writer_add_module(listing->writer, &module);
    if (index < 0)
        return 1;
    for (const struct sky_load *load = loads; load < loads + module.load_count; load++)
        sky_writer_mapping(listing->writer, listing->space,
                           &(struct sky_mapping){info->dlpi_addr + load->address, load->size,
                                                 load->offset, index, 0});
    modules_write_names(listing->writer, index, module.path);
    return 0;
}

void stepper_write_modules(struct sky_writer *writer, uint32_t space)
{
    dl_iterate_phdr(modules_write, &(struct listing){writer, space});
}
