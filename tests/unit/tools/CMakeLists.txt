foreach(test link output tools)
  target_sources(tools_test_${test} PRIVATE os/stand_in.c)
endforeach()
