# This is also loaded into the programs that railcheck starts, so it has no sanitizers.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_library(fleet_preload MODULE preload.c)
target_link_libraries(fleet_preload PRIVATE ${CMAKE_DL_LIBS})
