/* What the engine asks of the node's files. `root` stands for /, and is "" on a real node. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "common/error.h"

/* Fails, with the cure, when something outside libibverbs keeps it from opening the HCA. */
int hca_check_files(const char *root, const char *hca, struct error *err);

/* The HCA's NUMA node, with its CPUs in `cpus`; or UNKNOWN where it has none. */
int hca_numa_node(const char *root, const char *hca, cpu_set_t *cpus);

/*
 * Moves the calling thread, and the memory it touches from now on, as far as it may to a NUMA node,
 * or for UNKNOWN to the HCA's.
 */
void hca_move_near(const char *hca, int numa);

bool hca_gid_is_roce_v2(const char *root, const char *hca, int port, int index);
