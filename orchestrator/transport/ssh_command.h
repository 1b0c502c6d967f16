/* Command lines of the system's ssh, in the form that child_start takes. */
#pragma once

#include "transport/link.h"

void ssh_command_for_settings(const struct link *link, struct strings *command);

/* Needs the link's settings. */
void ssh_command_for_login(const struct link *link, struct strings *command);
