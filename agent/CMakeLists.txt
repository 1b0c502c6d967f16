add_subdirectory(discover)
add_subdirectory(memory)
add_subdirectory(checks)
add_subdirectory(rdma)
add_subdirectory(activity)
add_subdirectory(setup)

railcheck_library(agent railcheck_discover railcheck_checks railcheck_rdma railcheck_activity
                  railcheck_setup railcheck_protocol Threads::Threads)
railcheck_program(railcheck-agent railcheck_agent)
