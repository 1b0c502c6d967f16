pkg_check_modules(LIBCRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto>=1.1)
railcheck_library(transport railcheck_protocol PkgConfig::LIBSSH2 PkgConfig::LIBUV
                  PkgConfig::LIBCRYPTO Threads::Threads)
