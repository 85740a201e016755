sky_library(analysis)
