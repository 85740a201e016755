# The subject of the tests of sampling and phases, which are in ../cli.
add_executable(planted planted.c)
target_link_libraries(planted PRIVATE sky_warnings Threads::Threads)
target_compile_options(planted PRIVATE -O1 -fno-omit-frame-pointer)
