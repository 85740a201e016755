sky_library(format LINK zstd)
