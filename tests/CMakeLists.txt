pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_subdirectory(standin)
add_subdirectory(unit)
add_subdirectory(sim)
