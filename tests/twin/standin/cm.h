/* What RDMA CM would make of the modelled fabric, for the programs that stand in for its users. */
#pragma once

#include "tests/twin/standin/model.h"

/* An RDMA port, and one of its GIDs. */
struct cm_end {
    int port; /* the index, or NONE */
    int gid_index;
};

/* How a connection ends up: the name of an enum rdma_cm_event_type, or NULL if it is made. */
struct cm_event {
    const char *name;
    int status;
    bool resolved; /* the address and the route */
};

/* The end that has this IP address, on any node. */
struct cm_end cm_find(const char *address);

/* The same, but only on this node, and with errno as rdma_bind_addr sets it. */
struct cm_end cm_find_own(const char *address);

/* The event of a connection between the two, if the target listens. */
struct cm_event cm_reach(struct cm_end source, struct cm_end target);

/* Listens until one client has connected. Returns 0, or -1 with errno set. */
int cm_serve(struct cm_end own, int port);

struct cm_event cm_connect(struct cm_end source, struct cm_end target, int port);

/* Whether one of so many bytes between the two would arrive wrong, on average. */
bool cm_corrupts(struct cm_end source, struct cm_end target, int64_t bytes);

/* Whether this node has an RDMA device that a program can open. */
bool cm_has_devices(void);
