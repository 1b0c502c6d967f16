#include "cli/provisioning.h"

int command_prepare_logins(struct transport_options *login, size_t nodes, struct error *err)
{
    if (!login->agent_path &&
        (command_installed_path("bin/railcheck-agent", &login->agent_path, err) < 0 ||
         command_installed_path("libexec/railcheck", &login->agent_folder, err) < 0))
        return -1;
    return transport_raise_file_limit(login, nodes, err);
}
