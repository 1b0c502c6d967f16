# The orchestrator's half of the IP checks is tested beside the agent's.
target_link_libraries(checks_test_ip_sample PRIVATE railcheck_runner)
target_link_libraries(checks_test_tcp_gpu PRIVATE railcheck_runner standin_cuda)
