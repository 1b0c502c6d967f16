railcheck_library(protocol ${JANSSON_ARCHIVE} m)
target_include_directories(railcheck_protocol SYSTEM PUBLIC ${JANSSON_INCLUDE_DIRS})
