/*
 * The files that come with skytrace: the agent, plugins, and modules that keep heavy libraries
 * out of the main executable. They lie in lib/skytrace, beside the binary in a build tree and one
 * level above it when installed.
 */
#pragma once

#include <limits.h>

#include "base/error.h"

/* Finds the companion file `name`. Returns 0 or SKY_ERR_NOT_FOUND. */
int sky_companion_path(const char *name, char path[PATH_MAX]);

/*
 * Loads `module`.so for good and returns its SKY_EXPORT `symbol`. Otherwise returns NULL and
 * leaves a message, which names `library` as what the module needs: "Capstone (libcapstone-dev)".
 */
void *sky_module_symbol(const char *module, const char *symbol, const char *library);
