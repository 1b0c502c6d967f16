/* Which of a node's addresses are on which of the fleet's networks. */
#pragma once

#include "campaign/evidence/parts.h"

struct attachment {
    const struct netdev_facts *netdev;
    const char *address;
    size_t hca;      /* or NONE */
    size_t rdma_hca; /* the same, but also under the front end where that is a rail */
    bool primary;
    bool vnic;        /* it is the secondary VNIC that the campaign was asked for */
    char network[64]; /* equal, with the rail, for the attachments that can reach each other */
};

/* The address behind a GID, with its prefix length, and its interface. Accepts and may give NULL.
 */
const char *networks_gid_address(const struct node_facts *facts, const struct gid_facts *gid,
                                 const struct netdev_facts **netdev);

/* The first address of the primary interface, with its prefix length, or NULL. */
const char *networks_primary_address(const struct node_state *node);

/* At most one for each network. The caller frees the result. */
struct attachment *networks_of(const struct node_state *node, const struct vnic *vnic,
                               size_t *count);
