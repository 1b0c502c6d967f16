/* What the transport is given: its options, and the target and callbacks of each link. */
#pragma once

#include "common/text.h"

enum via {
    VIA_AUTO, /* libssh2, and the system's ssh for a node that needs what libssh2 lacks */
    VIA_LIBSSH2,
    VIA_SSH,
    VIA_SLURM,
    VIA_KUBECTL,
};

enum host_keys {
    HOST_KEYS_AUTO, /* strict where ssh_config has StrictHostKeyChecking yes */
    HOST_KEYS_ACCEPT_NEW,
    HOST_KEYS_STRICT,
};

/* NULL, 0 and an empty list mean "what ssh would use". Must outlive the transport. */
struct transport_options {
    enum via via;
    const struct access_method *method; /* the one that serves `via` */
    char *user;
    int port;
    struct strings identities;
    char *jump;
    char *ssh_config;
    char *known_hosts;
    enum host_keys host_keys;
    int fanout; /* logins in progress at once, counted from the server's banner */
    int connect_timeout_ms;
    int boot_timeout_ms; /* for a launched node to take a login, and a pod to become Ready */
    bool has_lease;      /* this campaign or an ancestor has launched nodes */
    char *agent_path;
    char *agent_folder; /* of agents for each architecture; NULL where the user named one */
    char *slurm_job;    /* the allocation to run in; NULL for that of the environment */
    struct {
        char *selector;
        char *namespace;
        char *container;
        char *context;
    } kube;
};

/* A user or port given here wins over the options. */
struct link_target {
    const char *host;
    const char *user;
    int port;
    const char *id; /* of the node, or NULL */
    bool launched;  /* just now: it may be booting, and another may have had its address */
};

/* Why a link ended, other than by link_close or link_abort. */
struct link_failure {
    const char *cause;  /* "connection refused on port 22"; safe to print */
    const char *advice; /* what to try next */
};

/*
 * No callback is made from within a link_ or transport_ call. A callback may make any link_ call,
 * but on_closed none on its own link. What a callback is given lives only until it returns.
 * SIGPIPE must be ignored.
 */
struct link_callbacks {
    /* The agent has greeted. `address` is numeric, or behind a proxy the node's name. */
    void (*on_ready)(void *user, const char *address);
    /* The agent's standard output after its greeting. */
    void (*on_output)(void *user, const char *bytes, size_t length);
    /* Its standard error, and whatever the login printed before the greeting (to 16 KiB). */
    void (*on_log)(void *user, const char *bytes, size_t length);
    /* Exactly once, and last; the link is then gone. `failure` is NULL after close or abort. */
    void (*on_closed)(void *user, const struct link_failure *failure);
};
