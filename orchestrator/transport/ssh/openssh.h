/*
 * Carries a link through a process of the system's ssh. A fanout place covers ssh's start, is
 * given back while the node is silent, and is taken again at the banner, with ssh stopped until
 * then.
 */
#pragma once

#include "transport/ssh/login.h"

extern const struct carrier_ops openssh_carrier;

bool openssh_is_allowed(const struct ssh_client *client);

/* libssh2 lacks something: goes on with the system's ssh where that is allowed, else fails. */
void openssh_take_over(struct ssh_login *login, const char *format, ...) PRINTF_LIKE(2, 3);
