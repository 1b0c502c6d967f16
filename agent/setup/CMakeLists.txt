railcheck_library(setup railcheck_checks)
set_property(TARGET railcheck_setup PROPERTY CIRCLES_ALLOWED ON)
