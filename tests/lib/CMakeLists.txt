# Programs that use libskytrace as its users do. The scripts that run them are in ../cli.
foreach(name caller_regs read_back self_sampling)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE libskytrace sky_options)
endforeach()
