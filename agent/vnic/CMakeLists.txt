railcheck_library(vnic railcheck_os)
