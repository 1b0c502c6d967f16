# Fails if a source among FILES has no header of its own name, or if FILES depend on each other in
# a circle. A source and its header count as one file. It depends on what it includes, and on the
# files that define what its object in ARCHIVE refers to.
cmake_policy(VERSION 3.18)
set(edges "")

foreach(file IN LISTS FILES)
  get_filename_component(folder ${file} DIRECTORY)
  get_filename_component(name ${file} NAME_WE)
  get_filename_component(last ${folder} NAME)
  if(NOT name STREQUAL "main" AND NOT EXISTS ${folder}/${name}.h)
    message(SEND_ERROR "${file} has no header of its own name")
  endif()
  file(STRINGS ${file} lines REGEX "^#include \"")
  foreach(line IN LISTS lines)
    if(line MATCHES "[\"/]${last}/([^/]+)\\.h\"")
      string(APPEND edges "${name} ${CMAKE_MATCH_1}\n")
    endif()
  endforeach()
endforeach()

execute_process(COMMAND ${NM} --print-file-name --extern-only --portability ${ARCHIVE}
                OUTPUT_VARIABLE symbols)
string(REGEX REPLACE "[^\n]*\\[([^.\n]+)\\.c\\.o\\]: ([^ ]+) (.)[^\n]*\n" "\\1 \\2 \\3;" symbols
                     "${symbols}")
foreach(symbol IN LISTS symbols)
  if(symbol MATCHES "^(.+) (.+) [^Uw]$")
    set(home_${CMAKE_MATCH_2} ${CMAKE_MATCH_1})
  endif()
endforeach()
foreach(symbol IN LISTS symbols)
  if(symbol MATCHES "^(.+) (.+) U$")
    if(DEFINED home_${CMAKE_MATCH_2})
      string(APPEND edges "${CMAKE_MATCH_1} ${home_${CMAKE_MATCH_2}}\n")
    endif()
  endif()
endforeach()

file(WRITE ${ARCHIVE}.uses "${edges}")
execute_process(COMMAND tsort ${ARCHIVE}.uses OUTPUT_QUIET ERROR_VARIABLE circles
                RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(SEND_ERROR "Files of ${folder} depend on each other in a circle:\n${circles}")
endif()
