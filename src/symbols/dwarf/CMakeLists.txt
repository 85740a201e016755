# A module, because libdw and its decompressors would slow the start of every command.
find_library(LIBDW dw REQUIRED)
sky_module(dwarf LINK ${LIBDW})
