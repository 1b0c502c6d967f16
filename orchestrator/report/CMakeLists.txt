railcheck_library(report railcheck_history)
install(FILES ${PROJECT_SOURCE_DIR}/docs/report.schema.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/railcheck)
