/*
 * The server that each node is: an HGX board with eight ConnectX cards on RoCE, a subnet for each
 * rail, and a dual-port card for the front end. It follows the twin's hgx-h100-roce.
 */
#pragma once

#include "protocol/facts.h"
#include "protocol/tools.h"
#include "tests/fleet/model/cluster.h"

enum {
    FRONT_END = RAILS, /* where a rail's number is expected */
    UNCABLED = -1,
    FRONT_END_GBPS = 100,
    MACHINE_MTU = 9000,
};

/* "gpu007". The caller frees it. */
char *machine_name(const struct cluster *cluster, int node);
/* The node of that name, or UNKNOWN. */
int machine_named(const struct cluster *cluster, const char *name);

const char *machine_hca(int rail);
/* A rail, FRONT_END or UNCABLED. Returns false where there is no such HCA. */
bool machine_find_hca(const char *name, int *rail);

/* "10.1.0.7". The caller frees it. */
char *machine_address(int node, int rail);
/* Reads an address, or its GID. Returns false where no node has it. */
bool machine_find_address(const struct cluster *cluster, const char *text, int *node, int *rail);

/* "leaf12". The caller frees it. */
char *machine_leaf_name(int leaf);

/* Each fills what schema_init has left. */
void machine_facts(const struct cluster *cluster, int node, struct node_facts *out);
void machine_tools(const struct cluster *cluster, int node, struct tool_results *out);
