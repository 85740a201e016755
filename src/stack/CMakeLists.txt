sky_library(stack LINK Zydis)
