add_executable(bench_requests requests.c ../unit/rdma/standin.c)
target_link_libraries(bench_requests PRIVATE railcheck_rdma)
add_executable(bench_history history.c)
target_link_libraries(bench_history PRIVATE railcheck_history)
