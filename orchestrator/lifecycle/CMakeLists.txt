railcheck_library(lifecycle railcheck_options railcheck_inventory railcheck_provision
                  railcheck_runner railcheck_ssh railcheck_slurm railcheck_kube)
