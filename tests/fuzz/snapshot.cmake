if(TARGET module_coresight)
  add_dependencies(fuzz_snapshot module_coresight)
endif()
