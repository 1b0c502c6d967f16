/* Hosts and IDs by line, comma or space; hostlists; Python lists; MPI and PBS hostfiles. */
#pragma once

#include "inventory/collector.h"

int read_list(struct collector *c, char *text, struct error *err);
