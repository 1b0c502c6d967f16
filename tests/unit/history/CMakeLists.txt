# The campaigns are real ones, of simulated fleets.
foreach(name baseline drift fleets followups history intermittent open_findings random_histories report_file standing)
  target_link_libraries(history_test_${name} PRIVATE sim railcheck_cli)
  target_sources(history_test_${name} PRIVATE db/sample.c)
endforeach()
target_compile_definitions(history_test_history
                           PRIVATE MANUAL="${PROJECT_SOURCE_DIR}/docs/database.md")
