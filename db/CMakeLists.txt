# The first of migrations/NNN_*.sql makes a database of format NNN, and each later one takes it to
# the next format. They are compiled in, in order.
file(GLOB migrations CONFIGURE_DEPENDS migrations/*.sql)
list(SORT migrations)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migrations})
set(embedded "")
foreach(migration IN LISTS migrations)
  file(READ ${migration} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  string(APPEND embedded "(const char[]){${bytes}0},\n")
endforeach()
file(GENERATE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/migrations.inc CONTENT "${embedded}")

railcheck_library(db railcheck_model PkgConfig::SQLITE)
target_include_directories(railcheck_db PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
