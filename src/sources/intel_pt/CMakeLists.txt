find_library(IPT_LIBRARY ipt)
if(IPT_LIBRARY)
  sky_module(pt_import LINK ${IPT_LIBRARY})
endif()
