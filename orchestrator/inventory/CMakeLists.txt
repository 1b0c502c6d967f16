pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
railcheck_library(inventory railcheck_model PkgConfig::YAML)
