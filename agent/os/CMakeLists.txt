railcheck_library(os railcheck_protocol Threads::Threads ${CMAKE_DL_LIBS})
