#include <unistd.h>

#include "symbols/elf_private.h"

static void elf_read_build_id(struct sky_elf *elf, Elf_Data *notes)
{
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz <= SKY_MAX_BUILD_ID) {
            memcpy(elf->module.build_id, bytes + value, note.n_descsz);
            elf->module.build_id_size = note.n_descsz;
        }
    }
}

static int elf_read_sections(struct sky_elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf->handle, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_NOTE && (header.sh_flags & SHF_ALLOC))
            elf_read_build_id(elf, elf_getdata(section, NULL));
        if (!(header.sh_flags & SHF_EXECINSTR) || header.sh_addr + header.sh_size <= header.sh_addr)
            continue;
        struct elf_section text = {header.sh_addr, header.sh_addr + header.sh_size, 0};
        const char *name = elf_strptr(elf->handle, names, header.sh_name);
        if (name && (strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0))
            text.stub_size = header.sh_entsize == 8 || header.sh_addralign == 8 ? 8 : 16;
        SKY_TRY(SKY_VEC_PUSH(&elf->text, text));
    }
    return 0;
}

static int elf_read_segments(struct sky_elf *elf)
{
    size_t count = 0;
    elf_getphdrnum(elf->handle, &count);
    bool has_sections = elf->text.count > 0;
    GElf_Phdr header;
    for (size_t i = 0; i < count && gelf_getphdr(elf->handle, (int)i, &header); i++) {
        if (header.p_type == PT_GNU_EH_FRAME)
            elf->unwind_index = header.p_vaddr;
        if (header.p_type == PT_NOTE && !elf->module.build_id_size)
            elf_read_build_id(
                elf, elf_getdata_rawchunk(elf->handle, (int64_t)header.p_offset, header.p_filesz,
                                          header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
        if (header.p_type != PT_LOAD || header.p_vaddr + header.p_filesz <= header.p_vaddr)
            continue;
        struct sky_load load = {header.p_offset, header.p_vaddr, header.p_filesz};
        struct elf_section text = {load.address, load.address + load.size, 0};
        SKY_TRY(SKY_VEC_PUSH(&elf->loads, load));
        if (!has_sections && (header.p_flags & PF_X))
            SKY_TRY(SKY_VEC_PUSH(&elf->text, text));
    }
    elf->module.loads = elf->loads.items;
    elf->module.load_count = elf->loads.count;
    return 0;
}

static int elf_read_headers(struct sky_elf *elf, const char *path)
{
    if (!gelf_getehdr(elf->handle, &elf->header))
        return sky_fail(SKY_ERR_FORMAT, "%s is not an ELF file", path);
    if (!(elf->module.path = strdup(path)))
        return sky_fail_nomem();
    SKY_TRY(elf_read_sections(elf));
    return elf_read_segments(elf);
}

/* Takes `handle` and `image` over. */
static int elf_adopt(const char *path, Elf *handle, void *image, struct sky_elf **result)
{
    *result = NULL;
    struct sky_elf *elf = calloc(1, sizeof *elf);
    if (!elf) {
        elf_end(handle);
        free(image);
        return sky_fail_nomem();
    }
    elf->handle = handle;
    elf->image = image;
    int status = elf_read_headers(elf, path);
    if (status < 0)
        sky_elf_close(elf);
    else
        *result = elf;
    return status;
}

int sky_elf_open_fd(const char *path, int fd, struct sky_elf **elf)
{
    elf_version(EV_CURRENT);
    Elf *handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(handle, ELF_C_FDREAD);
    return elf_adopt(path, handle, NULL, elf);
}

int sky_elf_open(const char *path, struct sky_elf **elf)
{
    size_t size;
    *elf = NULL;
    int fd = sky_file_open_regular(path, &size);
    SKY_TRY(fd);
    int status = sky_elf_open_fd(path, fd, elf);
    close(fd);
    return status;
}

int sky_elf_open_memory(const char *path, const void *image, size_t size, struct sky_elf **elf)
{
    char *copy = malloc(size);
    if (!copy)
        return sky_fail_nomem();
    elf_version(EV_CURRENT);
    return elf_adopt(path, elf_memory(memcpy(copy, image, size), size), copy, elf);
}

int sky_elf_open_module(const struct sky_module *module, struct sky_elf **elf)
{
    *elf = NULL;
    if (!module->build_id_size)
        return sky_fail(SKY_ERR_NOT_FOUND, "%s has no build id (link it with --build-id)",
                        module->path);
    SKY_TRY(sky_elf_open(module->path, elf));
    const struct sky_module *found = &(*elf)->module;
    if (found->build_id_size == module->build_id_size &&
        memcmp(found->build_id, module->build_id, module->build_id_size) == 0)
        return 0;
    sky_elf_close(*elf);
    *elf = NULL;
    return sky_fail(SKY_ERR_NOT_FOUND, "%s has changed since it was traced (its build id differs)",
                    module->path);
}

void sky_elf_close(struct sky_elf *elf)
{
    if (!elf)
        return;
    sky_elf_close(elf->debug);
    elf_end(elf->handle);
    free(elf->image);
    free((char *)elf->module.path);
    SKY_VEC_FREE(&elf->loads);
    SKY_VEC_FREE(&elf->text);
    SKY_VEC_FREE(&elf->functions);
    SKY_VEC_FREE(&elf->relocations);
    sky_map_free(&elf->slots);
    sky_out_discard(&elf->name);
    free(elf);
}

const struct sky_module *sky_elf_module(const struct sky_elf *elf)
{
    return &elf->module;
}

struct Elf *sky_elf_handle(const struct sky_elf *elf)
{
    return elf->handle;
}

enum sky_arch sky_elf_arch(const struct sky_elf *elf)
{
    switch (elf->header.e_machine) {
    case EM_X86_64:
        return SKY_ARCH_X86_64;
    case EM_386:
        return SKY_ARCH_X86_32;
    case EM_AARCH64:
        return SKY_ARCH_AARCH64;
    case EM_ARM:
        /* Debian's 32-bit Arm code mixes both encodings, and Thumb has the finer alignment. */
        return SKY_ARCH_THUMB;
    case EM_SPARCV9:
        return SKY_ARCH_SPARC64;
    case EM_PPC64:
        return elf->header.e_ident[EI_DATA] == ELFDATA2LSB ? SKY_ARCH_PPC64LE : SKY_ARCH_UNKNOWN;
    case EM_RISCV:
        return elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? SKY_ARCH_RISCV64 : SKY_ARCH_UNKNOWN;
    case EM_IA_64:
        return SKY_ARCH_IA64;
    default:
        return SKY_ARCH_UNKNOWN;
    }
}

const uint8_t *sky_elf_bytes(const struct sky_elf *elf, uint64_t link_address, size_t *size)
{
    size_t file_size;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf->handle, &file_size);
    SKY_VEC_EACH(load, &elf->loads) {
        uint64_t skip = link_address - load->address, offset = load->offset + skip;
        if (file && skip < load->size && offset < file_size) {
            *size = SKY_MIN(load->size - skip, file_size - offset);
            return file + offset;
        }
    }
    *size = 0;
    return NULL;
}

bool sky_elf_text_range(const struct sky_elf *elf, uint64_t *start, uint64_t *end)
{
    *start = UINT64_MAX;
    *end = 0;
    SKY_VEC_EACH(section, &elf->text) {
        *start = SKY_MIN(*start, section->start);
        *end = SKY_MAX(*end, section->end);
    }
    return *start < *end;
}

struct elf_symbol_table sky_elf_symbol_table(Elf *handle, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(handle, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        Elf_Data *strings = elf_getdata(elf_getscn(handle, header.sh_link), NULL);
        if (symbols && strings && strings->d_buf && strings->d_size &&
            !((const char *)strings->d_buf)[strings->d_size - 1])
            return (struct elf_symbol_table){symbols, strings};
    }
    return (struct elf_symbol_table){0};
}

const char *sky_elf_symbol_name(const struct elf_symbol_table *table, const GElf_Sym *symbol)
{
    const char *strings = table->strings->d_buf;
    return symbol->st_name < table->strings->d_size ? strings + symbol->st_name : "";
}

uint64_t sky_module_link_address(const struct sky_module *module, uint64_t offset)
{
    for (size_t i = 0; i < module->load_count; i++)
        if (offset - module->loads[i].offset < module->loads[i].size)
            return offset - module->loads[i].offset + module->loads[i].address;
    return offset;
}

uint64_t sky_module_offset(const struct sky_module *module, uint64_t link_address)
{
    for (size_t i = 0; i < module->load_count; i++)
        if (link_address - module->loads[i].address < module->loads[i].size)
            return link_address - module->loads[i].address + module->loads[i].offset;
    return link_address;
}
