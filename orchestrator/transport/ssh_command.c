#include "transport/ssh_command.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/alloc.h"

enum {
    JUMP_HOP_LIMIT = 4
};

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

/* What holds for a node and for its jump hosts alike. */
static void add_common(struct strings *command, const struct transport *transport)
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
    const struct transport_options *options = transport->options;

    strings_add(command, transport->ssh_path);
    add_words(command, always);
    strings_addf(command, "-oStrictHostKeyChecking=%s",
                 options->host_keys == HOST_KEYS_STRICT ? "yes" : "accept-new");
    if (options->ssh_config)
        strings_addf(command, "-F%s", options->ssh_config);
    if (options->known_hosts)
        add_path_option(command, "UserKnownHostsFile", options->known_hosts);
    for (size_t i = 0; i < options->identities.count; i++)
        add_path_option(command, "IdentityFile", options->identities.items[i]);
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
    add_common(command, link->transport);
    strings_add(command, "-G");
    if (link->transport->options->jump)
        strings_addf(command, "-J%s", link->transport->options->jump);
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

/* The option that leads through `hop`, which is reached by the option `before` unless NULL. */
static char *proxy_option(const struct transport *transport, const char *hop, const char *before)
{
    struct strings words = {0}, keys = {0};
    struct buffer line = {0};

    add_common(&words, transport);
    /* Naming a key turns off the default ones, which the jump host may need. */
    if (transport->options->identities.count)
        settings_add_default_keys(&keys);
    for (size_t i = 0; i < keys.count; i++)
        add_path_option(&words, "IdentityFile", keys.items[i]);
    strings_add(&words, "-oLogLevel=INFO");
    if (before)
        strings_add(&words, before);
    buffer_printf(&line, "-oProxyCommand=");
    for (size_t i = 0; i < words.count; i++)
        add_quoted(&line, words.items[i]);
    buffer_printf(&line, " -W '[%%h]:%%p' --");
    strings_addf(&words, "%s%s", text_starts_with(hop, "ssh://") ? "" : "ssh://", hop);
    add_quoted(&line, words.items[words.count - 1]);
    strings_free(&words);
    strings_free(&keys);
    return buffer_take(&line);
}

/* With -J, a jump host would get neither BatchMode, nor the keys, nor the host-key policy. */
static void add_jump(struct strings *command, const struct transport *transport, const char *jump)
{
    char *hops, *option = NULL;
    int count = 1;

    for (const char *at = jump; *at; at++)
        count += *at == ',';
    /* Only ssh can fill in tokens, and the quoting multiplies with each hop. */
    if (strchr(jump, '%') || count > JUMP_HOP_LIMIT) {
        strings_addf(command, "-J%s", jump);
        return;
    }
    hops = xstrdup(jump);
    for (char *rest = hops; rest;) {
        char *next = proxy_option(transport, strsep(&rest, ","), option);

        free(option);
        option = next;
    }
    strings_add(command, option);
    free(option);
    free(hops);
}

void ssh_command_for_login(const struct link *link, struct strings *command)
{
    /* The debugging output tells how far a login got, and with which keys. */
    static const char *const for_node[] = {"-oLogLevel=DEBUG1", "-oControlPath=none",
                                           "-oClearAllForwardings=yes", "-enone", NULL};

    strings_add(command, "SSH_ASKPASS_REQUIRE=never");
    if (link->settings->jump)
        strings_add(command, "SHELL=/bin/sh");
    add_common(command, link->transport);
    add_words(command, for_node);
    if (link->settings->jump)
        add_jump(command, link->transport, link->settings->jump);
    add_target(command, link);
    strings_add(command, link->transport->payload.command);
}
