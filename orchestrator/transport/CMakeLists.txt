pkg_check_modules(LIBCRYPTO REQUIRED IMPORTED_TARGET GLOBAL libcrypto>=1.1)
railcheck_library(transport railcheck_protocol PkgConfig::LIBSSH2 PkgConfig::LIBUV
                  PkgConfig::LIBCRYPTO Threads::Threads)
file(GLOB schedulers CONFIGURE_DEPENDS slurm/*.c kube/*.c)
target_sources(railcheck_transport PRIVATE ${schedulers})
target_link_libraries(railcheck_transport PUBLIC railcheck_model)
set_property(TARGET railcheck_transport PROPERTY CIRCLES_ALLOWED ON)
