sky_library(export)
