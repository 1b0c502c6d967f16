/* The kernel's command line, less what may be secret and what differs on each machine. */
#pragma once

/*
 * Parameters that bear on speed stay whole. Any other keeps only its name, as "root=...", and the
 * arguments of init are left out. The caller frees the result.
 */
char *command_line_public(const char *command_line);
