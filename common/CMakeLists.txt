railcheck_library(common ${JANSSON_ARCHIVE} m)
target_include_directories(railcheck_common SYSTEM PUBLIC ${JANSSON_INCLUDE_DIRS})
