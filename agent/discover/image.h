/* The software that a node was started with, and those of its settings that bear on speed. */
#pragma once

#include "protocol/facts.h"

/* Fills `node->image`. `root` stands for /, or is NULL where only `sysfs` may be read. */
void image_read(const char *sysfs, const char *root, struct node_facts *node);
