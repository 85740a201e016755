find_library(LIBDW dw REQUIRED)
sky_module(unwind LINK ${LIBDW})
