# bench/run builds what it needs. This target lets the compiler's and linter's checks see the C files.
add_library(bench_sources OBJECT
  measure.c workloads/main/fp.c workloads/held-out/threads.c workloads/held-out/avx512.c)
target_link_libraries(bench_sources PRIVATE sky_warnings)
add_subdirectory(interchange)
