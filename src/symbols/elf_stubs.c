/* Which function a stub of the procedure linkage table leads to: the one whose slot it loads. */
#include <endian.h>

#include "symbols/elf_private.h"

static uint32_t stub_word(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t stub_slot_x86_64(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = stub_word(code) == 0xfa1e0ff3 ? 4 : 0;
    at += code[at] == 0xf2;
    if (at + 6 > size || code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (int32_t)stub_word(code + at + 2);
}

/* adrp x16, page; ldr x17, [x16, #offset] */
static uint64_t stub_slot_aarch64(const uint8_t *code, uint64_t address)
{
    uint32_t adrp = stub_word(code), ldr = stub_word(code + 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    int64_t pages = (int32_t)((adrp >> 5 & 0x7ffff) << 13 | (adrp >> 29 & 3) << 11) / (1 << 11);
    return (address & ~(uint64_t)0xfff) + (uint64_t)pages * 4096 +
           (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

/* auipc t3, high; ld t3, low(t3) */
static uint64_t stub_slot_riscv64(const uint8_t *code, uint64_t address)
{
    uint32_t auipc = stub_word(code), load = stub_word(code + 4);
    if ((auipc & 0xfff) != 0xe17 || (load & 0xfffff) != 0xe3e03)
        return 0;
    return address + (int32_t)(auipc & 0xfffff000) + ((int32_t)load >> 20);
}

static uint64_t stub_slot(const struct sky_elf *elf, uint64_t address, size_t size)
{
    size_t available;
    const uint8_t *code = sky_elf_bytes(elf, address, &available);
    if (available < size)
        return 0;
    switch (elf->header.e_machine) {
    case EM_X86_64:
        return stub_slot_x86_64(code, size, address);
    case EM_AARCH64:
        return stub_slot_aarch64(code, address);
    case EM_RISCV:
        return stub_slot_riscv64(code, address);
    default:
        return 0;
    }
}

static bool stub_may_use(const GElf_Rela *relocation)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    return GELF_R_SYM(relocation->r_info) || type == R_X86_64_IRELATIVE ||
           type == R_AARCH64_IRELATIVE || type == R_RISCV_IRELATIVE;
}

static int stub_read_relocations(struct sky_elf *elf)
{
    elf->dynamic = sky_elf_symbol_table(elf->handle, SHT_DYNSYM);
    GElf_Shdr header;
    GElf_Rela relocation;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            if (!stub_may_use(&relocation))
                continue;
            SKY_TRY(SKY_VEC_PUSH(&elf->relocations, relocation));
            SKY_TRY(sky_map_put(&elf->slots, relocation.r_offset, elf->relocations.count - 1));
        }
    }
    elf->has_slots = true;
    return 0;
}

int sky_elf_stub_relocation(struct sky_elf *elf, uint64_t address, size_t size,
                            GElf_Rela *relocation)
{
    uint64_t slot = stub_slot(elf, address, size);
    if (slot && !elf->has_slots)
        SKY_TRY(stub_read_relocations(elf));
    const uint64_t *index = slot ? sky_map_find(&elf->slots, slot) : NULL;
    if (index)
        *relocation = elf->relocations.items[*index];
    return index != NULL;
}
