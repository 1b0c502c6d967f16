railcheck_library(cli railcheck_inventory railcheck_provision railcheck_runner railcheck_review
                  railcheck_report)
railcheck_program(railcheck railcheck_cli)
