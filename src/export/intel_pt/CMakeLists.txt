find_library(IPT_LIBRARY ipt)
if(IPT_LIBRARY)
  sky_module(pt_export LINK ${IPT_LIBRARY})
endif()
