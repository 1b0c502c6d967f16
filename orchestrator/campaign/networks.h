/* Which of a node's addresses are on which of the fleet's networks. */
#pragma once

#include "campaign/state.h"

struct attachment {
    const struct netdev_facts *netdev;
    const char *address;
    size_t hca; /* or NONE */
    bool primary;
    char network[64]; /* equal, with the rail, for the attachments that can reach each other */
};

/* At most one for each network. The caller frees the result. */
struct attachment *networks_of(const struct node *node, size_t *count);
