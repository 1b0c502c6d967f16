target_compile_definitions(
  db_test_format
  PRIVATE RELEASED="${PROJECT_SOURCE_DIR}/tests/e2e/cli/format-3/database.sql"
          SCHEMA_3="${PROJECT_SOURCE_DIR}/db/migrations/003_schema.sql")
