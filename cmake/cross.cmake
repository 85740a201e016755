# Companion files for emulated guests, built with a compiler other than the project's.

# sky_cross_link(FILE COMPILER OBJECTS files... [LINK flags...])
function(sky_cross_link file compiler)
  cmake_parse_arguments(ARG "" "" "OBJECTS;LINK" ${ARGN})
  add_custom_command(OUTPUT ${SKY_COMPANION_DIR}/${file} DEPENDS ${ARG_OBJECTS}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${SKY_COMPANION_DIR}
    COMMAND ${compiler} ${ARG_LINK} ${ARG_OBJECTS} -o ${SKY_COMPANION_DIR}/${file}
    COMMENT "Linking ${file}" VERBATIM)
  add_custom_target(companion_${file} ALL DEPENDS ${SKY_COMPANION_DIR}/${file})
  install(PROGRAMS ${SKY_COMPANION_DIR}/${file} DESTINATION ${SKY_COMPANION_INSTALL_DIR})
  set_property(GLOBAL APPEND PROPERTY SKY_COMPANIONS companion_${file})
endfunction()

# sky_cross_companion(FILE COMPILER SOURCES files... [FLAGS flags...] [LINK flags...])
function(sky_cross_companion file compiler)
  cmake_parse_arguments(ARG "" "" "SOURCES;FLAGS;LINK" ${ARGN})
  get_target_property(warnings sky_warnings INTERFACE_COMPILE_OPTIONS)
  set(objects "")
  foreach(source ${ARG_SOURCES})
    get_filename_component(source ${source} ABSOLUTE)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
    string(REPLACE "/" "-" name ${name})
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${file}-${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
      COMMAND ${compiler} -O2 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}/src ${warnings} ${ARG_FLAGS}
              -MD -MF ${object}.d -c ${source} -o ${object}
      COMMENT "Building ${name} for ${file}" COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  sky_cross_link(${file} ${compiler} OBJECTS ${objects} LINK ${ARG_LINK})
endfunction()
