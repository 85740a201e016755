/* All of libskytrace. Build with `pkg-config --cflags --libs skytrace`. */
#ifndef SKYTRACE_SKYTRACE_H
#define SKYTRACE_SKYTRACE_H

#include <skytrace/mark.h>
#include <skytrace/monitor.h>
#include <skytrace/reader.h>
#include <skytrace/regs.h>

#endif
