# Keeps each library to the headers of the libraries that it links, and its files free of circles.

# The folders that hold a library's sources.
function(railcheck_folders target out)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources REPLACE "/[^/]+$" "")
  list(REMOVE_DUPLICATES sources)
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# The folders, as #include names them, of a library and of all that it links.
function(railcheck_reach target out)
  railcheck_folders(${target} folders)
  string(REPLACE "${PROJECT_SOURCE_DIR}/" "" folders "${folders}")
  list(TRANSFORM folders REPLACE "^orchestrator/" "")
  get_target_property(uses ${target} LINK_LIBRARIES)
  foreach(used IN LISTS uses)
    if(used MATCHES "^railcheck_")
      railcheck_reach(${used} more)
      list(APPEND folders ${more})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set(${out} ${folders} PARENT_SCOPE)
endfunction()

# Call it once every library is declared.
function(railcheck_check_layers)
  get_property(libraries GLOBAL PROPERTY RAILCHECK_LIBRARIES)
  foreach(library IN LISTS libraries)
    set(forbidden "<sqlite3.h>|db/sql.h")
    if(library STREQUAL "railcheck_db")
      set(forbidden "<uv.h>")
    elseif(library MATCHES "^railcheck_(campaign|fleet|job|preflight|evidence|plan|findings)$") # No I/O and no clock.
      string(APPEND forbidden "|<(time|unistd|fcntl|uv).h>|common/(file|clock).h")
    endif()
    railcheck_reach(${library} allowed)
    railcheck_folders(${library} patterns)
    list(TRANSFORM patterns APPEND "/*.[ch]")
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    set(stamp ${PROJECT_BINARY_DIR}/CMakeFiles/${library}.layer)
    add_custom_command(
      OUTPUT ${stamp}
      COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" "-DALLOWED=${allowed}" "-DFORBIDDEN=${forbidden}"
              -P ${PROJECT_SOURCE_DIR}/cmake/check_layer.cmake
      COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DNM=${CMAKE_NM}
              -DARCHIVE=$<TARGET_FILE:${library}> -P ${PROJECT_SOURCE_DIR}/cmake/check_files.cmake
      COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
      DEPENDS ${files} ${library}
      COMMENT "Checking the files of ${library}"
      VERBATIM)
    list(APPEND stamps ${stamp})
  endforeach()
  add_custom_target(layers ALL DEPENDS ${stamps})
endfunction()
