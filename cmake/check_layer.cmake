# Fails if one of FILES includes a header from a folder that is not in ALLOWED, or a header that
# matches FORBIDDEN. The linker alone would not notice: a program links every layer.
cmake_policy(VERSION 3.18)
foreach(file IN LISTS FILES)
  file(STRINGS ${file} lines REGEX "^#include ")
  foreach(line IN LISTS lines)
    if(line MATCHES "\"(.+)/[^/]+\"" AND NOT CMAKE_MATCH_1 IN_LIST ALLOWED)
      message(SEND_ERROR "${file}: ${line}: this layer may use only ${ALLOWED}")
    elseif(line MATCHES "${FORBIDDEN}")
      message(SEND_ERROR "${file}: ${line}: this layer may not use that header")
    endif()
  endforeach()
endforeach()
