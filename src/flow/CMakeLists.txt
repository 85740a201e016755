sky_library(flow)
