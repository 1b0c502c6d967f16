# Reports are made from the campaign that the tests of the database store.
target_sources(report_test_formats PRIVATE db/sample.c)
target_sources(report_test_ceilings PRIVATE db/sample.c)
target_link_libraries(report_test_junit PRIVATE sim)
target_sources(report_test_people PRIVATE db/sample.c)
target_link_libraries(report_test_people PRIVATE sim)
