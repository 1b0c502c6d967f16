# What the tests upload. It has no sanitizers, so that it is small and starts quickly.
add_executable(transport_echo_agent ${CMAKE_CURRENT_LIST_DIR}/echo/main.c)
foreach(part common/alloc common/error common/file common/text protocol/frames protocol/greeting)
  target_sources(transport_echo_agent PRIVATE ${PROJECT_SOURCE_DIR}/${part}.c)
endforeach()
target_compile_options(transport_echo_agent PRIVATE -fno-sanitize=all)
target_link_options(transport_echo_agent PRIVATE -fno-sanitize=all)

file(GLOB transport_tests ${CMAKE_CURRENT_LIST_DIR}/test_*.c)
foreach(test IN LISTS transport_tests)
  get_filename_component(name ${test} NAME_WE)
  target_link_libraries(transport_${name} PRIVATE railcheck_ssh railcheck_slurm)
  add_dependencies(transport_${name} transport_echo_agent)
  target_compile_definitions(transport_${name}
                             PRIVATE ECHO_AGENT="$<TARGET_FILE:transport_echo_agent>")
endforeach()

target_link_options(transport_test_names PRIVATE -Wl,--wrap=getaddrinfo,--wrap=freeaddrinfo)
