/* Command lines of the system's ssh, in the form that child_start takes. */
#pragma once

#include "transport/link.h"

void ssh_command_for_settings(const struct link *link, struct strings *command);

/* Needs the link's settings. `ssh_agent` replaces the user's, unless it is NULL. */
void ssh_command_for_login(const struct link *link, const char *ssh_agent, struct strings *command);
