/* What the kernel knows of the TCP connection that the login came by. */
#pragma once

#include <stdbool.h>

/*
 * Whether its other end has acknowledged nothing for about a minute, as when that machine is off or
 * cut off. An orchestrator that is only slow or stopped still has a kernel that acknowledges.
 *
 * The connection is `input_fd` where that is a TCP socket. Otherwise it is the one that
 * `ssh_connection`, the variable SSH_CONNECTION or NULL, names among those of `proc_net`, which is
 * /proc/net. False where it cannot be found.
 */
bool connection_is_dead(int input_fd, const char *ssh_connection, const char *proc_net);
