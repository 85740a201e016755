# Makers of hardware traces, and a reader of ChampSim's, for the tests in tests/cli.
foreach(tool make_etm make_pt)
  add_executable(${tool} ${tool}.c capture.c)
endforeach()
add_executable(read_champsim read_champsim.c)
foreach(tool make_etm make_pt read_champsim)
  target_link_libraries(${tool} PRIVATE sky_all)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()
