/*
 * An SSH login, what all logins share, and the part of ssh's command line that is always the same.
 */
#pragma once

#include "transport/link.h"
#include "transport/ssh/cleanup_guard.h"
#include "transport/ssh/config.h"
#include "transport/ssh/known_hosts.h"

#define DROPPED_PHASE "trying again: the server drops each connection before its SSH banner"

struct keyring {
    struct cleanup_guard ssh_agent;
    struct prompt *prompt;
    struct identity *asked_for;
    int key_count;
};

struct ssh_client {
    struct transport *transport;
    uv_loop_t *loop;
    const struct transport_options *options;
    char *ssh_path; /* NULL where there is no ssh */
    struct limiter name_queries, config_queries;
    struct ssh_config ssh_config;
    LIST_HEAD(, lookup) lookups;
    struct known_hosts known_hosts;
    struct identity **identities;
    size_t identity_count;
    struct strings ssh_agents_seen; /* the sockets of those that have answered */
    bool ssh_agent_hangs;
    struct cleanup_guard folder; /* for sockets; made when one is needed */
    struct keyring keyring;
    LIST_HEAD(, jump_host) jump_hosts;
};

struct ssh_login {
    struct link link;
    struct ssh_client *client;
    const char *jump; /* NULL leaves it to ssh_config */
    struct lookup *lookup;
    LIST_ENTRY(ssh_login) lookup_entry;
    const struct ssh_settings *settings;
    const char *hostname;    /* the link's host after ssh_config */
    char instance_name[128]; /* under which its host key is kept; empty where that is its own */

    struct jump_host *serves;    /* whose login this is; NULL for a node */
    struct jump_host *jump_host; /* through which it goes, or NULL */
    LIST_ENTRY(ssh_login) jump_host_entry;
    int keyring_keys;     /* how many the keyring held when ssh was last given it, else 0 */
    bool keyring_refused; /* ssh got nowhere with those */
};

/* As ssh_settings_expand. */
char *login_expand(const struct ssh_login *login, const char *path);

/* For child_start: ssh and its first options, an option that is a path, and the host. */
void login_start_command(const struct ssh_login *login, struct strings *command);
void login_add_path_option(struct strings *command, const char *keyword, const char *path);
void login_add_target(const struct ssh_login *login, struct strings *command);

/* Whether this is what sshd says in place of its banner when it has too many logins. */
bool server_is_busy(const char *line);
