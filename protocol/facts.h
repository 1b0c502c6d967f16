/*
 * What a node has. This is the JSON of `railcheck-agent discover`, member for key. What could not
 * be read is UNKNOWN, NAN or NULL.
 */
#pragma once

#include "protocol/schema.h"

enum port_state {
    PORT_STATE_UNKNOWN,
    PORT_DOWN,
    PORT_INIT,
    PORT_ARMED,
    PORT_ACTIVE,
    PORT_ACTIVE_DEFER,
};

enum link_layer {
    LINK_LAYER_UNREAD,
    LINK_INFINIBAND,
    LINK_ETHERNET,
    LINK_OTHER, /* the kernel's "Unknown", as on EFA */
};

enum gid_type {
    GID_INFINIBAND,
    GID_ROCE_V1,
    GID_ROCE_V2,
    GID_IWARP,
};

enum netdev_kind {
    NETDEV_NONE,
    NETDEV_IPOIB,
    NETDEV_ROCE,
    NETDEV_IWARP,
};

enum {
    PCI_VENDOR_MELLANOX = 0x15b3
};

struct gid_facts {
    int index;
    char *gid; /* as inet_ntop writes it: "::ffff:198.18.1.1" */
    enum gid_type type;
    char *netdev;
};

struct port_facts {
    int port;
    enum port_state state;
    char *physical_state; /* "LinkUp", "Polling", "Disabled" */
    enum link_layer link_layer;
    double gbps;
    char *guid;
    int lid;
    int gid_index;          /* the one that a transfer would use */
    struct gid_facts *gids; /* those that a transfer could use, best first */
    size_t gid_count;
    char *subnet; /* of `gid_index`: "198.18.1.0/24", or InfiniBand's "fe80::/64" */
    struct strings netdevs;
    bool front_end; /* one of its interfaces carries the default route */
    bool unused; /* a multi-plane card lists it, but it has no interface and never carries data */
};

struct hca_facts {
    char *name;
    char *node_guid;
    char *system_guid; /* shared by the functions of one card */
    char *firmware;
    char *board;
    char *driver;
    char *driver_version; /* drivers that come with the kernel mostly have none */
    char *pci;            /* "0000:0c:00.0" */
    int pci_vendor;
    int pci_device;
    int numa;
    double pcie_gts; /* GT/s */
    double pcie_max_gts;
    int pcie_width;
    int pcie_max_width;
    bool iwarp;
    bool virtual_function;
    bool management;          /* it manages switches and carries no data, so it is no rail */
    char *gpu;                /* the PCI address of the nearest */
    struct port_facts *ports; /* in numeric order */
    size_t port_count;
};

struct netdev_facts {
    char *name;
    bool rdma;
    enum netdev_kind kind;
    char *hca;
    int port;
    char *mac;
    int mtu;
    double gbps;
    bool up;
    bool default_route;
    struct strings addresses; /* "198.18.1.1/24", "fd00::1/64"; none that is link-local */
};

struct gpu_facts {
    char *pci;
    int numa;
    char *hca; /* the nearest by PCI path */
};

/* A PCI function of an NVIDIA network card that has no RDMA device. A host's VFs are left out. */
struct bare_card_facts {
    char *pci;
    int pci_device;
    char *driver;
    bool virtual_function; /* in a guest */
    bool flash_recovery;
    bool bonded; /* the second function of a RoCE LAG, which rightly has none */
};

struct node_facts {
    char *hostname;
    char *boot_id;
    char *kernel;
    char *ofed;
    bool lockdown;          /* the kernel keeps even root from the registers of cards */
    char *product;          /* the machine's model */
    int64_t memlock_bytes;  /* the hard limit; INT64_MAX where there is none */
    struct hca_facts *hcas; /* in natural order */
    size_t hca_count;
    struct netdev_facts *netdevs;
    size_t netdev_count;
    struct gpu_facts *gpus;
    size_t gpu_count;
    struct bare_card_facts *bare_cards;
    size_t bare_card_count;
};

extern const char *const port_state_names[];
extern const char *const link_layer_names[];
extern const char *const netdev_kind_names[];

extern const struct schema gid_facts_schema, port_facts_schema, hca_facts_schema,
    netdev_facts_schema, gpu_facts_schema, bare_card_facts_schema, node_facts_schema;
