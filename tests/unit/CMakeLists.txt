# Each folder tests the library of its name and links only that one. Every test_*.c is a program;
# the folder's other C files are shared by them. A folder that needs more has a CMakeLists.txt,
# which is read after its programs are declared.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(test IN LISTS tests)
  get_filename_component(layer ${test} DIRECTORY)
  get_filename_component(name ${test} NAME_WE)
  file(GLOB shared CONFIGURE_DEPENDS ${layer}/*.c)
  list(FILTER shared EXCLUDE REGEX "/test_[^/]*$")
  add_executable(${layer}_${name} ${test} ${shared})
  target_link_libraries(${layer}_${name} PRIVATE railcheck_${layer} PkgConfig::CMOCKA)
  add_test(NAME ${layer}_${name} COMMAND ${layer}_${name})
  set_tests_properties(${layer}_${name} PROPERTIES TIMEOUT 300)
endforeach()

file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extra IN LISTS extras)
  include(${extra})
endforeach()
