sky_library(sampling)
