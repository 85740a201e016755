pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET GLOBAL libelf)
find_library(LIBIBERTY iberty REQUIRED)
sky_library(symbols LINK PkgConfig::LIBELF ${LIBIBERTY})
