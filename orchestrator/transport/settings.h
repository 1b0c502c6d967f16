/* What ssh would use for a node, as `ssh -G` prints it. */
#pragma once

#include "transport/transport.h"

struct settings {
    char *user, *hostname;
    int port;
    int address_family;
    struct strings identity_files; /* with ~ and % tokens unexpanded */
    bool identities_only, has_certificate, tries_gssapi, tries_hostbased;
    char *identity_agent;
    struct strings user_hosts_files, global_hosts_files;
    char *host_key_alias;
    bool hash_known_hosts;
    char *key_exchanges, *ciphers, *macs;
    char *jump, *control_path;
    bool has_proxy_command;
    const char *needs_ssh; /* a keyword in use that only the system's ssh can honour, or NULL */
};

/* Refuses what ssh, or a ProxyCommand's shell, could take for more than a name. */
int settings_check_target(const char *host, const char *user, int port, struct error *err);

/* Fills zeroed settings from the output of `ssh -G`, which it cuts up. Free them either way. */
int settings_parse(struct settings *settings, char *text, const struct transport_options *options,
                   struct error *err);

/* Fills zeroed settings where there is no ssh to ask. */
void settings_default(struct settings *settings, const struct link_target *target,
                      const struct transport_options *options);

/* Adds the key files in $HOME that ssh tries when none is named, if they exist. */
void settings_add_default_keys(struct strings *paths);

/* Expands ~, ${NAME} and % tokens. NULL if one is not known; else the caller frees the result. */
char *settings_expand(const struct settings *settings, const char *host, const char *hostname,
                      const char *path);

/* Doubles each %, so that ssh takes the text as it is. The caller frees the result. */
char *settings_escape(const char *text);

void settings_free(struct settings *settings);
