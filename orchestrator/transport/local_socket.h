/* The sockets of a master ssh and of ssh-agent. */
#pragma once

#include <stdbool.h>

/* Never waits. Returns a non-blocking socket, or -1 with errno: EAGAIN if the backlog is full. */
int local_socket_connect(const char *path);

/* Whether it is certain that nothing listens there. */
bool local_socket_is_dead(const char *path);
