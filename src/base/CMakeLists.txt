sky_library(base LINK ${CMAKE_DL_LIBS})
