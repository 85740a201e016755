# libelf has already brought zlib into the executable.
find_package(ZLIB REQUIRED GLOBAL)
target_link_libraries(sky_export PUBLIC ZLIB::ZLIB)
