# The twin's stand-ins, in the folder `twin` of the build. They run in every process of its nodes,
# so they have no sanitizers, and are optimised whatever the build's type.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Wno-missing-field-initializers;-O2"
                                    LINK_OPTIONS "")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/twin)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/twin)
set(CMAKE_SKIP_BUILD_RPATH ON)

add_library(twin_node SHARED standin/clock.c standin/counters.c standin/crew.c standin/ethtool.c
                             standin/listeners.c standin/memlock.c standin/model.c)
target_compile_options(twin_node PRIVATE -U_FORTIFY_SOURCE -ftls-model=initial-exec)
target_link_libraries(twin_node PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(twin_verbs SHARED standin/copier.c standin/device.c standin/events.c standin/pair.c
                              standin/queue.c standin/region.c standin/route.c standin/share.c
                              standin/wire.c)
set_target_properties(twin_verbs PROPERTIES OUTPUT_NAME ibverbs SUFFIX .so.1)
target_compile_options(twin_verbs PRIVATE -flto)
target_link_options(twin_verbs PRIVATE -flto -O2
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/verbs.map)
target_link_libraries(twin_verbs PRIVATE twin_node m)

add_executable(twin_iperf3 standin/iperf3.c standin/model.c)
set_target_properties(twin_iperf3 PROPERTIES OUTPUT_NAME iperf3)
target_link_libraries(twin_iperf3 PRIVATE Threads::Threads m)

add_library(twin_cuda SHARED ../standin/cuda.c)
set_target_properties(twin_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
target_link_libraries(twin_cuda PRIVATE Threads::Threads)

add_custom_target(twin DEPENDS twin_node twin_verbs twin_iperf3 twin_cuda)

add_library(twin_cm STATIC standin/cm.c standin/route.c)
target_link_libraries(twin_cm PUBLIC twin_node m)
foreach(program rping ucmatose ucx_perftest)
    add_executable(twin_${program} standin/${program}.c)
    set_target_properties(twin_${program} PROPERTIES OUTPUT_NAME ${program})
    target_link_libraries(twin_${program} PRIVATE twin_cm)
    add_dependencies(twin twin_${program})
endforeach()
