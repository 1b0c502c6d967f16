railcheck_library(rdma railcheck_protocol railcheck_discover Threads::Threads ${CMAKE_DL_LIBS})
