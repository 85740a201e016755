sky_library(report)

# The page's files and D3 are built in, so that each report can carry them.
find_file(D3_SCRIPT d3.min.js PATHS /usr/share/nodejs/d3/dist DOC "D3 version 5 (Debian: node-d3)")
file(GLOB embedded CONFIGURE_DEPENDS page/*)
set(definitions PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/page/")
if(D3_SCRIPT)
  list(APPEND embedded ${D3_SCRIPT})
  list(APPEND definitions D3_SCRIPT="${D3_SCRIPT}")
else()
  message(STATUS "D3 (node-d3) was not found: 'skytrace report' will not work")
endif()
set_source_files_properties(page.c PROPERTIES
  OBJECT_DEPENDS "${embedded}" COMPILE_DEFINITIONS "${definitions}")
