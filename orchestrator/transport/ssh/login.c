#include "transport/ssh/login.h"

#include <stdlib.h>

#include "transport/child.h"

char *login_expand(const struct ssh_login *login, const char *path)
{
    return ssh_settings_expand(login->settings, login->link.host, login->hostname, path);
}

void login_add_path_option(struct strings *command, const char *keyword, const char *path)
{
    char *escaped = ssh_settings_escape(path);

    strings_addf(command, "-o%s=\"%s\"", keyword, escaped);
    free(escaped);
}

static void add_keys(struct strings *command, const struct ssh_login *login)
{
    struct strings keys = {0};

    strings_add_all(&keys, &login->client->options->identities);
    /* Naming a key turns off the default ones, which a jump host may need. */
    if (login->serves && keys.count)
        ssh_settings_add_default_keys(&keys);
    for (size_t i = 0; i < keys.count; i++)
        login_add_path_option(command, "IdentityFile", keys.items[i]);
    strings_free(&keys);
}

void login_start_command(const struct ssh_login *login, struct strings *command)
{
    static const char *const always[] = {"-T",
                                         "-x",
                                         "-a",
                                         "-oBatchMode=yes",
                                         "-oControlMaster=no",
                                         "-oPermitLocalCommand=no",
                                         "-oRemoteCommand=none",
                                         "-oUpdateHostKeys=no",
                                         NULL};
    const struct transport_options *options = login->client->options;

    strings_add(command, login->client->ssh_path);
    child_add_words(command, always);
    if (options->ssh_config)
        strings_addf(command, "-F%s", options->ssh_config);
    if (options->known_hosts)
        login_add_path_option(command, "UserKnownHostsFile", options->known_hosts);
    add_keys(command, login);
}

void login_add_target(const struct ssh_login *login, struct strings *command)
{
    if (login->link.login_user)
        strings_addf(command, "-l%s", login->link.login_user);
    if (login->link.port)
        strings_addf(command, "-p%d", login->link.port);
    strings_add(command, "--");
    strings_add(command, login->link.host);
}

bool server_is_busy(const char *line)
{
    return text_starts_with(line, "Exceeded MaxStartups") ||
           text_starts_with(line, "Not allowed at this time");
}
