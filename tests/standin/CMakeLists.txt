# Libraries that stand in for hardware, in the folder `standin` of the build. They are loaded into
# agents on the twin and the lab, so they are built without sanitizers.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)

add_library(standin_cuda SHARED cuda.c)
set_target_properties(standin_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(standin_cuda PRIVATE Threads::Threads)

add_library(standin_flip MODULE flip.c)
set_target_properties(standin_flip PROPERTIES OUTPUT_NAME flip)
target_link_libraries(standin_flip PRIVATE ${CMAKE_DL_LIBS})
