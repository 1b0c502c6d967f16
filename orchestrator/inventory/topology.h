/* Slurm's topology.conf, tree or block, and what `scontrol show topology` prints. */
#pragma once

#include "inventory/collector.h"

bool is_topology(const char *text);
int read_topology(struct collector *c, char *text, struct error *err);
