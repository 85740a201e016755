# Writes syscalls_NAME.inc: a {number, "name"} for each system call that HEADER defines. The other
# arguments are options for the preprocessor.
function(sky_syscall_table name header)
  set(preprocess ${CMAKE_C_COMPILER} -E -P -include ${header} ${ARGN} -x c)
  set(table ${CMAKE_CURRENT_BINARY_DIR}/syscalls_${name})
  execute_process(COMMAND ${preprocess} -dM /dev/null OUTPUT_VARIABLE macros
    COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
  list(FILTER calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall)$")
  list(TRANSFORM calls REPLACE "#define __NR_(.+)" "{__NR_\\1, \"\\1\"},\n")
  file(WRITE ${table}.in ${calls})
  execute_process(COMMAND ${preprocess} ${table}.in OUTPUT_VARIABLE entries
    COMMAND_ERROR_IS_FATAL ANY)
  file(CONFIGURE OUTPUT ${table}.inc CONTENT "${entries}")
endfunction()

sky_syscall_table(x86_64 asm/unistd_64.h)
sky_syscall_table(generic asm-generic/unistd.h
  -D__ARCH_WANT_NEW_STAT -D__ARCH_WANT_SET_GET_RLIMIT -D__ARCH_WANT_SYS_CLONE3 -D__ARCH_WANT_RENAMEAT)
target_include_directories(sky_symbols PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
