# Loaded into QEMU, so it is never built with the sanitizers and links no other part of skytrace.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(qemu_plugin MODULE ${sources} ../qemu/guest.c)
set_target_properties(qemu_plugin PROPERTIES OUTPUT_NAME qemu-plugin C_VISIBILITY_PRESET hidden)
target_link_libraries(qemu_plugin PRIVATE sky_warnings Threads::Threads Zydis)
target_compile_options(qemu_plugin PRIVATE -ftls-model=initial-exec
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>)
sky_companion(qemu_plugin)
