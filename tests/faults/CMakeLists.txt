# It is also loaded into the programs that railcheck starts, so it has no sanitizers.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_library(write_fault MODULE write_fault.c)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(environment RAILCHECK=$<TARGET_FILE:railcheck> WRITE_FAULT_LIBRARY=$<TARGET_FILE:write_fault>)
foreach(name agents.Silences agents.Endings agents.FollowUps agents.Nonsense agents.Strangers
             orchestrator.Signals orchestrator.Writes orchestrator.Shortages secrets)
  add_test(NAME faults_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(faults_${name} PROPERTIES TIMEOUT 3000 ENVIRONMENT "${environment}")
endforeach()
