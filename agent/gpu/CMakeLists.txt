railcheck_library(gpu railcheck_os)
