# Run by CPack. This file links to SPARC's C library, which the package cannot depend on.
file(GLOB_RECURSE foreign ${CPACK_TEMPORARY_DIRECTORY}/stepper-sparc64.so)
if(foreign)
  file(REMOVE ${foreign})
endif()
