/* The user's ssh_config. */
#pragma once

#include "transport/options.h"

/* Tells which nodes can share one `ssh -G`. Where it is in doubt, each node stands alone. */
struct ssh_config {
    struct strings patterns;  /* of every Host line */
    struct strings hostnames; /* of every HostName line */
    bool opaque;
    bool demands_strict; /* some line has StrictHostKeyChecking yes */
};

/* Scans the file given to -F, or for NULL the user's and the system's. `config` starts zeroed. */
void ssh_config_scan(struct ssh_config *config, const char *path);

/* Hosts of one class get the same settings, but for their own name. The caller frees the result. */
char *ssh_config_class(const struct ssh_config *config, const char *host);

/* Whether a HostName line gives this name. If none does, a node keeps its own. */
bool ssh_config_gives_hostname(const struct ssh_config *config, const char *hostname);

void ssh_config_free(struct ssh_config *config);

/* ssh's patterns, in which only * and ? are special. */
bool ssh_pattern_matches(const char *pattern, const char *text);

/* Whether a list with commas between its names has this one. */
bool ssh_list_has(const char *list, const char *name);

/* What ssh would use for a node, as `ssh -G` prints it. */
struct ssh_settings {
    char *user, *hostname;
    int port;
    int address_family;
    struct strings identity_files; /* with ~ and % tokens unexpanded */
    bool identities_only, has_certificate, tries_gssapi, tries_hostbased;
    char *identity_agent;
    struct strings user_hosts_files, global_hosts_files;
    char *host_key_alias;
    bool hash_known_hosts, strict_host_keys, checks_host_ip;
    bool has_other_key_sources; /* DNS or a command, which know hosts by their own names */
    int least_rsa_bits;
    char *host_key_algorithms, *key_exchanges, *ciphers, *macs;
    char *jump, *control_path;
    bool has_proxy_command;
    const char *needs_ssh; /* a keyword in use that only the system's ssh can honour, or NULL */
};

/* Fills zeroed settings from the output of `ssh -G`, which it cuts up. Free them either way. */
int ssh_settings_parse(struct ssh_settings *settings, char *text,
                       const struct transport_options *options, struct error *err);

/* Fills zeroed settings where there is no ssh to ask. */
void ssh_settings_default(struct ssh_settings *settings, const struct ssh_config *config,
                          const struct link_target *target,
                          const struct transport_options *options);

/* Adds the key files in $HOME that ssh tries when none is named, if they exist. */
void ssh_settings_add_default_keys(struct strings *paths);

/* Expands ~, ${NAME} and % tokens. NULL if one is not known; else the caller frees the result. */
char *ssh_settings_expand(const struct ssh_settings *settings, const char *host,
                          const char *hostname, const char *path);

/* Doubles each %, so that ssh takes the text as it is. The caller frees the result. */
char *ssh_settings_escape(const char *text);

void ssh_settings_free(struct ssh_settings *settings);
