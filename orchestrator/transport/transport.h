/* Deploys an agent on each node and gives a byte stream to it, all on one libuv loop. */
#pragma once

#include <uv.h>

#include "transport/options.h"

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
