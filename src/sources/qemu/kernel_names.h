/* Names the functions of a guest's kernel and its modules. */
#pragma once

#include "sources/qemu/view.h"
#include "symbols/kallsyms.h"

/* Writes those that ran. `modules` is the text of /proc/modules, and may be empty. */
int qemu_name_kernel(const struct qemu_view *view, const struct sky_kallsyms *symbols,
                     const char *modules);
