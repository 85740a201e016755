find_library(OPENCSD_LIBRARY opencsd_c_api)
if(OPENCSD_LIBRARY)
  sky_module(coresight LINK ${OPENCSD_LIBRARY})
endif()
