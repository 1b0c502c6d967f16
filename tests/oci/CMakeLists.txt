find_package(Python3 3.6 REQUIRED COMPONENTS Interpreter)
foreach(name test_provider.FakeCli test_provider.RealCli test_recorded)
  add_test(NAME oci_${name} COMMAND Python3::Interpreter -B -m unittest -v ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(oci_${name} PROPERTIES TIMEOUT 1500 SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
endforeach()
