cmake_minimum_required(VERSION 3.18)
project(railcheck VERSION 0.1.0 LANGUAGES C)

option(RAILCHECK_WERROR "Treat compiler warnings as errors" OFF)
option(RAILCHECK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RAILCHECK_TESTS "Build the unit tests (needs cmocka)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/railcheck.cmake)
include(cmake/layers.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED jansson>=2.11)
pkg_check_modules(LIBSSH2 REQUIRED IMPORTED_TARGET libssh2>=1.9)
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv>=1.40)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.31)
# The agent runs on nodes that have nothing installed for it, so it carries jansson.
find_library(JANSSON_ARCHIVE libjansson.a HINTS ${JANSSON_LIBRARY_DIRS} REQUIRED)

add_subdirectory(protocol)
add_subdirectory(agent)
add_subdirectory(db)
add_subdirectory(orchestrator)
add_subdirectory(inventories)
railcheck_check_layers()

configure_file(scripts/railcheck-drain bin/railcheck-drain COPYONLY)
install(PROGRAMS scripts/railcheck-drain TYPE BIN)

if(RAILCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
