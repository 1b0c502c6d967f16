railcheck_library(memory railcheck_protocol Threads::Threads ${CMAKE_DL_LIBS})
