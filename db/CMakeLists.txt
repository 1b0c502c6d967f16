railcheck_library(db railcheck_model PkgConfig::SQLITE)
