railcheck_library(report railcheck_db)
install(FILES ${PROJECT_SOURCE_DIR}/docs/report.schema.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/railcheck)
