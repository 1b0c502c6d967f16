/* What a campaign sets up on a node before it measures, and the taking down of that. */
#pragma once

#include "protocol/facts.h"

#define TAG_PREFIX "railcheck-"

enum {
    TAG_DIGITS = 16,
    VNIC_CARRIER_MS = 30000,
    VNIC_HELPER_MS = 30000, /* for sudo and the changes themselves */
};

/* A secondary VNIC, in the words of a provider's `attach`. Without `address` there is none. */
struct vnic {
    char *mac;
    char *address;    /* "198.18.1.98/24" */
    char *gateway;    /* or NULL */
    int vlan;         /* none unless above 0 */
    int mtu;          /* that of the primary interface unless above 0 */
    char *parent_mac; /* of the interface that is to carry the VLAN, where none has `mac` */
};

struct node_setup {
    char *tag; /* the campaign's */
    bool keep;
    struct vnic vnic;
    int appear_ms; /* how long to wait for its interface */
    bool no_sudo;
};

/* What was taken down, in words for a person. */
struct node_teardown {
    struct strings removed;
};

/* Whether a node could be given this VNIC. The error names the key. */
int vnic_check(const struct vnic *vnic, struct error *err);

/* The node's address that is the VNIC's, if `netdev` has it, or NULL. */
const char *vnic_address_on(const struct vnic *vnic, const struct netdev_facts *netdev);

/* Makes the port under the VNIC, if there is one, a front-end port, so that it is no rail. */
void vnic_mark_front_end(const struct vnic *vnic, struct node_facts *facts);

/* A tag is part of file names on the nodes. */
int tag_check(const char *tag, struct error *err);

extern const struct schema vnic_schema, node_setup_schema, node_teardown_schema;
