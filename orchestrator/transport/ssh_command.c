#include "transport/ssh_command.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/bastion.h"

static void add_words(struct strings *command, const char *const *words)
{
    for (; *words; words++)
        strings_add(command, *words);
}

static void add_path_option(struct strings *command, const char *keyword, const char *path)
{
    char *escaped = settings_escape(path);

    strings_addf(command, "-o%s=\"%s\"", keyword, escaped);
    free(escaped);
}

static void add_keys(struct strings *command, const struct link *link)
{
    struct strings keys = {0};

    strings_add_all(&keys, &link->transport->options->identities);
    /* Naming a key turns off the default ones, which a jump host may need. */
    if (link->serves && keys.count)
        settings_add_default_keys(&keys);
    for (size_t i = 0; i < keys.count; i++)
        add_path_option(command, "IdentityFile", keys.items[i]);
    strings_free(&keys);
}

static void add_common(struct strings *command, const struct link *link)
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
    const struct transport_options *options = link->transport->options;

    strings_add(command, link->transport->ssh_path);
    add_words(command, always);
    strings_addf(command, "-oStrictHostKeyChecking=%s",
                 options->host_keys == HOST_KEYS_STRICT ? "yes" : "accept-new");
    if (options->ssh_config)
        strings_addf(command, "-F%s", options->ssh_config);
    if (options->known_hosts)
        add_path_option(command, "UserKnownHostsFile", options->known_hosts);
    add_keys(command, link);
}

static void add_target(struct strings *command, const struct link *link)
{
    if (link->login_user)
        strings_addf(command, "-l%s", link->login_user);
    if (link->port)
        strings_addf(command, "-p%d", link->port);
    strings_add(command, "--");
    strings_add(command, link->host);
}

void ssh_command_for_settings(const struct link *link, struct strings *command)
{
    add_common(command, link);
    strings_add(command, "-G");
    if (link->jump)
        strings_addf(command, "-J%s", link->jump);
    add_target(command, link);
}

/* Quotes for ssh's % tokens, and then for the shell. ssh would misread a backslash. */
static void add_quoted(struct buffer *line, const char *word)
{
    buffer_printf(line, " '");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_printf(line, "'\"'\"'");
        else
            buffer_add(line, *word == '%' ? "%%" : word, *word == '%' ? 2 : 1);
    }
    buffer_printf(line, "'");
}

/* Without its own ProxyCommand, that ssh would log in by itself if the master were gone. */
static void add_bastion(struct strings *command, const struct link *link)
{
    char *socket = settings_escape(link->bastion->socket);
    struct buffer line = {0};

    buffer_printf(&line, "-oProxyCommand=");
    add_quoted(&line, link->transport->ssh_path);
    buffer_printf(&line, " -F/dev/null -oProxyCommand=false -S");
    add_quoted(&line, socket);
    buffer_printf(&line, " -W '[%%h]:%%p' jump-host");
    strings_add(command, line.data);
    buffer_free(&line);
    free(socket);
}

void ssh_command_for_login(const struct link *link, const char *ssh_agent, struct strings *command)
{
    /* The debugging output tells how far a login got, and with which keys. */
    static const char *const for_login[] = {"-oLogLevel=DEBUG1", "-oClearAllForwardings=yes",
                                            "-oControlPersist=no", "-enone", NULL};

    strings_add(command, "SSH_ASKPASS_REQUIRE=never");
    if (link->bastion)
        strings_add(command, "SHELL=/bin/sh");
    add_common(command, link);
    add_words(command, for_login);
    strings_addf(command, "-S%s", link->serves ? link->serves->socket : "none");
    if (link->serves)
        strings_add(command, "-MN");
    if (link->bastion)
        add_bastion(command, link);
    if (ssh_agent) {
        add_path_option(command, "IdentityAgent", ssh_agent);
        strings_add(command, "-oIdentitiesOnly=no"); /* It would pass over a key with no .pub. */
    }
    add_target(command, link);
    if (!link->serves)
        strings_add(command, link->transport->payload.command);
}
