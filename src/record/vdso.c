#include "record/vdso.h"

#include <dlfcn.h>
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>

const struct vdso *vdso_get(void)
{
    static struct vdso vdso;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (vdso.image || !header)
        return &vdso;
    const uint8_t *image = (const uint8_t *)header;
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    void *library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const uint8_t *clock = library ? dlsym(library, "__vdso_clock_gettime") : NULL;
    const uint8_t *site = memmem(image, size, "\x0f\x05", 2);
    if (clock && site)
        vdso = (struct vdso){image, size, clock - image, site - image};
    return &vdso;
}
