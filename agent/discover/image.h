/* The software that a node was started with, and those of its settings that bear on speed. */
#pragma once

#include "protocol/facts.h"

/* The kernel's command line, less what may be secret and what differs on each machine. */

/*
 * Parameters that bear on speed stay whole. Any other keeps only its name, as "root=...", and the
 * arguments of init are left out. The caller frees the result.
 */
char *command_line_public(const char *command_line);

/* Fills `node->image`. `root` stands for /, or is NULL where only `sysfs` may be read. */
void image_read(const char *sysfs, const char *root, struct node_facts *node);
