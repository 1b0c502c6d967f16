/* The steps of discovery, in the order in which they run. Each builds on those before it. */
#pragma once

#include "agent/discover/host.h"
#include "agent/os/sysfs.h"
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

/* Gives each HCA the PCIe links on its way to the host. */
void pcie_links_read(struct discovery *discovery);

/* Marks the HCAs that carry no data. */
void management_mark(struct discovery *discovery);

/* Gives each interface its HCA and port, and each port its interfaces. */
void netdevs_attach(struct discovery *discovery);

/* Gives each Ethernet port its true rate, and a LAG its members. */
void port_rates_read(struct discovery *discovery);

/* Marks the ports of multi-plane cards that are not meant to come up. */
void unused_ports_mark(struct discovery *discovery);

/* Marks the interface of the best default route, and the ports under it. */
void front_end_mark(struct discovery *discovery);

/* Lists the GPUs, and the cards that have no RDMA device. */
void pci_scan(struct discovery *discovery);

/* Gives each GPU its nearest HCA, and each HCA its nearest GPU. */
void affinity_assign(struct discovery *discovery);
