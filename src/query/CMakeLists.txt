sky_library(query)
