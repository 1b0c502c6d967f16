add_subdirectory(fleet)
add_subdirectory(preflight)
railcheck_library(campaign railcheck_preflight)
set_property(TARGET railcheck_campaign PROPERTY CIRCLES_ALLOWED ON)
