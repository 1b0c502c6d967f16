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

add_executable(fleet_test_model model/test_model.c)
target_link_libraries(fleet_test_model PRIVATE fleet_model PkgConfig::CMOCKA)
add_test(NAME fleet_test_model COMMAND fleet_test_model)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
foreach(name Verdicts Bed Scorer)
  add_test(NAME fleet_${name} COMMAND Python3::Interpreter -B -m unittest -v test_fleet.${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(fleet_${name} PROPERTIES TIMEOUT 300
                                                ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()

add_test(NAME sim_rows COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/rows.py
                               --simulator --nodes=64 --seeds=3 --jobs=1 --fail-fast)
set_tests_properties(sim_rows PROPERTIES TIMEOUT 300 ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
