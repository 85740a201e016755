cmake_minimum_required(VERSION 3.24)
project(skytrace VERSION 0.1.0 LANGUAGES C ASM DESCRIPTION "A processor trace in software")

option(SKYTRACE_WERROR "Treat compiler warnings as errors" OFF)
option(SKYTRACE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SKYTRACE_FUZZ "Build the libFuzzer targets (needs clang; implies the sanitizers)" OFF)
option(SKYTRACE_TESTS "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Companion files are found relative to the binary, so this must not vary with the prefix.
set(CMAKE_INSTALL_LIBDIR lib)
include(GNUInstallDirs)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/targets.cmake)

sky_add_subdirectories(src)
add_subdirectory(packaging)

# The product builds without what only its tests need.
pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
find_program(CXX_PROGRAM NAMES c++ g++ clang++)
if(SKYTRACE_TESTS AND NOT (CMOCKA_FOUND AND CXX_PROGRAM))
  message(STATUS "The tests need cmocka and a C++ compiler, and will not be built")
elseif(SKYTRACE_TESTS)
  enable_testing()
  add_custom_target(unit_tests)
  sky_add_subdirectories(tests)
  foreach(folder bench examples)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
sky_link_libraries()
