# Each test_NAME.sh is one test; lib.sh describes how they are written.
file(GLOB tests CONFIGURE_DEPENDS test_*.sh)
foreach(script ${tests})
  get_filename_component(name ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "cli/" name ${name})
  add_test(NAME ${name} COMMAND bash ${script})
  set_tests_properties(${name} PROPERTIES LABELS cli TIMEOUT 300 SKIP_RETURN_CODE 77
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endforeach()
sky_include_parts()
