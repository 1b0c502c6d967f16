railcheck_library(lifecycle railcheck_options railcheck_inventory railcheck_provision
                  railcheck_runner)
