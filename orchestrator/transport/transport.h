/* Deploys an agent on each node and gives a byte stream to it, all on one libuv loop. */
#pragma once

#include <uv.h>

#include "common/text.h"

enum via {
    VIA_AUTO, /* libssh2, and the system's ssh for a node that needs what libssh2 lacks */
    VIA_LIBSSH2,
    VIA_SSH,
    VIA_SLURM,
    VIA_KUBECTL,
};

enum host_keys {
    HOST_KEYS_ACCEPT_NEW,
    HOST_KEYS_STRICT,
};

/* NULL, 0 and an empty list mean "what ssh would use". Must outlive the transport. */
struct transport_options {
    enum via via;
    char *user;
    int port;
    struct strings identities;
    char *jump;
    char *ssh_config;
    char *known_hosts;
    enum host_keys host_keys;
    int fanout; /* logins in progress at once, counted from the server's banner */
    int connect_timeout_ms;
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

struct transport;
struct link;

/* Call it first. Fails, and says what is needed, if the limit cannot be raised far enough. */
int transport_raise_file_limit(const struct transport_options *options, size_t nodes,
                               struct error *err);

/* Checks what can be checked without a node (agent, keys, files), so a failure is bad usage. */
int transport_create(uv_loop_t *loop, const struct transport_options *options,
                     struct transport **out, struct error *err);

/* After every link has closed and the loop has run dry. Accepts NULL. */
void transport_destroy(struct transport *transport);

/* Starts a login. It ends in on_ready or on_closed within its deadline. `target` is copied. */
struct link *link_open(struct transport *transport, const struct link_target *target,
                       const struct link_callbacks *callbacks, void *user);

/* Queues bytes for the agent's standard input. Only after on_ready. */
void link_write(struct link *link, const char *bytes, size_t length);

/*
 * Ends the agent's input and waits a few seconds for it to exit, then drops the connection. Before
 * on_ready it cancels the login. Only on_closed follows. May be repeated until then.
 */
void link_close(struct link *link);

/* As link_close, without the wait: for a node that has stopped answering. */
void link_abort(struct link *link);
