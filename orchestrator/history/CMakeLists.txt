pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET GLOBAL yajl>=2.0.4)
railcheck_library(history railcheck_db PkgConfig::YAJL)
