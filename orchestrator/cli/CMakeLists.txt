railcheck_library(cli railcheck_inventory railcheck_provision railcheck_runner railcheck_history
                  railcheck_report)
railcheck_program(railcheck railcheck_cli)
set_property(TARGET railcheck_cli PROPERTY CIRCLES_ALLOWED ON)
