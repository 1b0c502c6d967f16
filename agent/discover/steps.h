/* The steps of discovery, in the order in which they run. Each builds on those before it. */
#pragma once

#include "agent/discover/host.h"
#include "agent/discover/sysfs.h"
#include "protocol/facts.h"

struct discovery {
    const char *sysfs;
    struct folder root;
    const struct host *host;
    struct node_facts *node;
    struct strings overlays; /* the interfaces that are tunnels */
};

/* Lists the interfaces, as yet without their HCAs. */
void netdevs_read(struct discovery *discovery);

/* Lists the HCAs and their ports. */
void hcas_read(struct discovery *discovery);

/* For hcas_read: a port's GUID, GIDs, subnet, and the interfaces that its GID table names. */
void gids_read(const struct discovery *discovery, struct folder folder, bool iwarp,
               struct port_facts *port);

/* Gives each HCA its own PCIe link and the narrowest on its path. */
void pcie_links_read(struct discovery *discovery);

/* Marks the HCAs that carry no data. */
void management_mark(struct discovery *discovery);

/* Gives each interface its HCA and port, and each port its interfaces. */
void netdevs_attach(struct discovery *discovery);

/* Marks the ports of multi-plane cards that are not meant to come up. */
void unused_ports_mark(struct discovery *discovery);

/* Marks the interface of the best default route, and the ports under it. */
void front_end_mark(struct discovery *discovery);

/* Lists the GPUs, and the cards that have no RDMA device. */
void pci_scan(struct discovery *discovery);

/* Gives each GPU its nearest HCA, and each HCA its nearest GPU. */
void affinity_assign(struct discovery *discovery);

/* NULL where the node has no interface of that name. */
struct netdev_facts *netdev_find(const struct node_facts *node, const char *name);

/* Adds `name` and all under it to `stack`: a VLAN's parent, a bond's or bridge's members. */
void netdev_stack(const struct discovery *discovery, const char *name, struct strings *stack);
