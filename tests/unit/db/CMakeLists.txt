target_compile_definitions(db_test_format
                           PRIVATE FORMAT_1="${PROJECT_SOURCE_DIR}/db/migrations/001_campaigns.sql")
