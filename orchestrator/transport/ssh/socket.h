/* Sockets that the loop watches and that can be closed at any moment, and local ones. */
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef void watch_fn(void *user);

struct watch;

/* Takes over `fd`. Where the loop will not have it, closes it and returns NULL. */
struct watch *watch_create(uv_loop_t *loop, int fd);

/* The same for a connection that is read through `fd` and written through another. */
struct watch *watch_create_split(uv_loop_t *loop, int fd, int output_fd);

int watch_fd(const struct watch *watch);
int watch_output_fd(const struct watch *watch);

/* Calls `on_ready` while any of UV_READABLE and UV_WRITABLE in `events` holds, and on an error. */
void watch_for(struct watch *watch, int events, watch_fn *on_ready, void *user);

/* Closes the socket at once. Accepts NULL. */
void watch_close(struct watch *watch);

/* Never waits. Returns a non-blocking socket, or -1 with errno: EAGAIN if the backlog is full. */
int local_socket_connect(const char *path);

/* Whether it is certain that nothing listens there. */
bool local_socket_is_dead(const char *path);
