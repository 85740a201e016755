file(GLOB sources CONFIGURE_DEPENDS *.c)
set(symbols ${CMAKE_CURRENT_SOURCE_DIR}/skytrace.map)

add_library(libskytrace SHARED ${sources})
set_target_properties(libskytrace PROPERTIES OUTPUT_NAME skytrace
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${symbols})
target_include_directories(libskytrace INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(libskytrace PRIVATE sky_all)
target_link_options(libskytrace PRIVATE LINKER:--version-script=${symbols})

configure_file(skytrace.pc.in skytrace.pc @ONLY)
install(TARGETS libskytrace)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/skytrace TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/skytrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
