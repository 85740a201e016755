file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(skytrace ${sources})
set_target_properties(skytrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(framework/main.c framework/manual.c PROPERTIES
  COMPILE_DEFINITIONS SKYTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(skytrace PRIVATE sky_all)
install(TARGETS skytrace)
