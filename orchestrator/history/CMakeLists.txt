railcheck_library(history railcheck_db)
set_property(TARGET railcheck_history PROPERTY CIRCLES_ALLOWED ON)
