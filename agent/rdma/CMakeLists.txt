railcheck_library(rdma railcheck_protocol railcheck_discover railcheck_memory Threads::Threads
                  ${CMAKE_DL_LIBS})
set_property(TARGET railcheck_rdma PROPERTY CIRCLES_ALLOWED ON)
