add_library(fleet_model STATIC model/cluster.c model/scenario.c model/traffic.c)
target_compile_options(fleet_model PRIVATE ${RAILCHECK_STRICT_WARNINGS})
target_link_libraries(fleet_model PUBLIC railcheck_common m)

add_executable(scripted-fleet agents.c allocation.c answers.c machine.c main.c mlx5.c rails.c
                              subject.c truth.c)
target_compile_options(scripted-fleet PRIVATE ${RAILCHECK_STRICT_WARNINGS})
target_compile_definitions(
  scripted-fleet PRIVATE FLEET_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
                         FLEET_RAILCHECK="$<TARGET_FILE:railcheck>"
                         FLEET_PRELOAD="$<TARGET_FILE:fleet_preload>")
target_link_libraries(scripted-fleet PRIVATE fleet_model railcheck_protocol PkgConfig::LIBUV)
add_dependencies(scripted-fleet railcheck fleet_preload)
add_subdirectory(preload)
