sky_library(sources)
