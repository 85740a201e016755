# Tests that run QEMU. The C and assembly files here are its guests, which the scripts compile.
function(add_guest_test name script)
  add_test(NAME qemu/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${ARGN})
  set_tests_properties(qemu/${name} PROPERTIES LABELS qemu TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endfunction()

foreach(arch x86_64 aarch64 sparc64 powerpc64le riscv64)
  add_guest_test(${arch} user_mode ${arch})
endforeach()
foreach(script emulate firmware kernel kernel_limits pokes stepper)
  add_guest_test(${script} ${script})
endforeach()
