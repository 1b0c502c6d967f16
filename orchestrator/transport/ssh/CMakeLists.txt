railcheck_library(ssh railcheck_transport PkgConfig::LIBSSH2 Threads::Threads)
