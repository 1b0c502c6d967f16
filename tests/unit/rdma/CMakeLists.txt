# Once it is linked, dlopen finds the stand-in under the driver's name.
target_link_libraries(rdma_test_gpu PRIVATE standin_cuda)
# The orchestrator's half of the check, against the agent's.
target_link_libraries(rdma_test_check PRIVATE railcheck_runner)
