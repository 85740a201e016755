# Static where there is the choice, as each shared library slows the start of every command.
find_library(JANSSON NAMES libjansson.a jansson REQUIRED)
sky_library(analysis LINK ${JANSSON})
