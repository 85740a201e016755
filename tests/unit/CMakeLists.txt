# Each test_NAME.c is one cmocka program. The other C files here are helpers that any may use.
file(GLOB_RECURSE helpers CONFIGURE_DEPENDS *.c)
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
list(REMOVE_ITEM helpers ${tests})

add_library(unit_support STATIC ${helpers})
target_link_libraries(unit_support PUBLIC sky_all PkgConfig::CMOCKA)
target_include_directories(unit_support PUBLIC .)
target_compile_definitions(unit_support PUBLIC TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")

foreach(source ${tests})
  get_filename_component(target ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "unit/" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE unit_support)
  # One level below the build root, like an installed bin/, so that modules are found.
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${target})
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
sky_include_parts()
