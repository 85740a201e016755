find_library(ZYDIS_LIBRARY Zydis REQUIRED)
sky_library(record LINK ${ZYDIS_LIBRARY})
target_sources(sky_record PRIVATE ../agent/log/pack.c)
