# Only clang can build these, so `all` leaves them out; tests/fuzz/run builds them. The code under
# test is named by file, since whole layers would bring the transport along.
set(fuzzed common/* protocol/* agent/os/* agent/discover/* agent/tools/* agent/ip/* agent/gpu/*
           orchestrator/model/*
           orchestrator/inventory/* orchestrator/campaign/* orchestrator/campaign/*/*
           orchestrator/provision/reply orchestrator/report/format orchestrator/history/*)
foreach(name given table values)
  list(APPEND fuzzed orchestrator/options/${name})
endforeach()
list(TRANSFORM fuzzed REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.c")
file(GLOB sources CONFIGURE_DEPENDS ${fuzzed})

pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
add_library(fuzzed STATIC EXCLUDE_FROM_ALL fuzz.c ${sources})
target_compile_options(fuzzed PUBLIC -fsanitize=fuzzer-no-link)
target_link_libraries(fuzzed PUBLIC railcheck_db PkgConfig::YAJL ${JANSSON_ARCHIVE} PkgConfig::YAML Threads::Threads m)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzzed -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
target_link_options(fuzz_inspect PRIVATE -Wl,--wrap=inspect_each,--wrap=inspect_access)
