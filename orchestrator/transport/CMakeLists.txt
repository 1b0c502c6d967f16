railcheck_library(transport railcheck_protocol PkgConfig::LIBSSH2 PkgConfig::LIBUV)
