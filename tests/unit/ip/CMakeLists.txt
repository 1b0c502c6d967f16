# The orchestrator's half of the IP checks is tested beside the agent's.
target_link_libraries(ip_test_ip_sample PRIVATE railcheck_runner)
target_link_libraries(ip_test_tcp_gpu PRIVATE railcheck_runner standin_cuda)
target_sources(ip_test_ip_loopback PRIVATE os/stand_in.c)
target_sources(ip_test_rail_programs PRIVATE os/stand_in.c)
