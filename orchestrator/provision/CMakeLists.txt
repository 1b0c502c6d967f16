railcheck_library(provision railcheck_inventory railcheck_transport railcheck_db)

# The build tree gets the same layout as an installation, so that its railcheck finds them too.
set(providers libexec/railcheck/providers)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/railcheck)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/providers ${PROJECT_BINARY_DIR}/${providers} SYMBOLIC)
install(DIRECTORY providers/ DESTINATION ${providers} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
