/*
 * What a node has. This is the JSON of `railcheck-agent discover`, member for key. What could not
 * be read is UNKNOWN, NAN or NULL.
 */
#pragma once

#include "common/schema.h"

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

enum dot1x {
    DOT1X_UNKNOWN, /* or not in use */
    DOT1X_AUTHORIZED,
    DOT1X_UNAUTHORIZED,
    DOT1X_NOT_STARTED, /* the node is set up for it, and no supplicant runs on this port */
};

/* What PCIe's access control does to traffic between a GPU and its HCA. */
enum acs {
    ACS_UNKNOWN,
    ACS_NO_SWITCH, /* they share none, so it passes the root complex in any case */
    ACS_OFF,
    ACS_REDIRECTING,
};

enum iommu {
    IOMMU_UNKNOWN,
    IOMMU_OFF,
    IOMMU_PASSTHROUGH,
    IOMMU_TRANSLATING,
};

enum support {
    SUPPORT_UNKNOWN,
    SUPPORT_PRESENT,
    SUPPORT_ABSENT,
};

enum {
    PCI_VENDOR_MELLANOX = 0x15b3,
    ROUTES_MAX = 16,
};

struct gid_facts {
    int index;
    char *gid; /* as inet_ntop writes it: "::ffff:198.18.1.1" */
    enum gid_type type;
    char *netdev;
    char *subnet; /* of its address, where that is on an interface */
    int rank;     /* the lower the better; GIDs of one rank are as good as each other */
};

/* A physical interface of a bond. */
struct member_facts {
    char *netdev;
    bool up;
    double gbps;
};

/* One PCIe link, between a device and the bridge above it. */
struct pcie_link_facts {
    char *name;   /* the slot below it: "0000:0c:00" */
    char *bridge; /* the port above it; NULL where what that can do is not seen, as in a guest */
    double gts;   /* GT/s, as it runs now */
    int width;
    double max_gts; /* the most that both ends can do; without `bridge`, the lower end alone */
    int max_width;
};

struct port_facts {
    int port;
    enum port_state state;
    char *physical_state; /* "LinkUp", "Polling", "Disabled" */
    enum link_layer link_layer;
    double gbps;      /* its true rate; of a LAG, that of the members that carry traffic */
    char *signalling; /* of InfiniBand: "QDR", "NDR" */
    char *guid;
    int lid;
    int sm_lid;
    int gid_index;          /* the one that a transfer would use */
    struct gid_facts *gids; /* those that a transfer could use, best first */
    size_t gid_count;
    char *subnet; /* of `gid_index`: "198.18.1.0/24", or InfiniBand's "fe80::/64" */
    struct strings netdevs;
    bool front_end; /* one of its interfaces carries the default route */
    bool unused; /* a multi-plane card lists it, but it has no interface and never carries data */
    int64_t link_downs; /* since the driver was loaded or the counter cleared */
    enum dot1x dot1x;
    char *dot1x_detail; /* the supplicant's own words */
    char *switch_id;    /* its LLDP chassis ID, or its node GUID */
    char *switch_name;
    char *switch_port;
    struct member_facts *members; /* of a RoCE LAG; none for any other port */
    size_t member_count;
    bool active_backup; /* only one member carries traffic at a time */
    bool vnic; /* it carries the secondary VNIC; the orchestrator sets this, and it is never sent */
};

struct hca_facts {
    char *name;
    char *node_guid;
    char *system_guid; /* shared by the functions of one card */
    char *firmware;
    char *board;
    char *serial;
    char *part_number;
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
    /* A link is named by the slot below it, "0000:0c:00", and its rate is of data, one way. */
    char *pcie_link; /* the narrowest between the card and the host's memory */
    double pcie_gbps;
    char *pcie_own_link; /* all that data for a GPU behind the same PCIe switch has to cross */
    double pcie_own_gbps;
    struct pcie_link_facts *pcie_path; /* from the card's own link up to the root port */
    size_t pcie_path_count;
    int64_t aer_correctable; /* PCIe errors since boot */
    int64_t aer_uncorrectable;
    char *verbs_device;     /* "uverbs0" */
    bool lacks_device_file; /* that is not in /dev/infiniband */
    bool iwarp;
    bool virtual_function;
    char *physical_function;  /* the PCI address of a virtual function's parent, where it is seen */
    bool management;          /* it manages switches and carries no data, so it is no rail */
    char *gpu;                /* the PCI address of the nearest */
    struct port_facts *ports; /* in numeric order */
    size_t port_count;
};

/* The values in force, which come from `all` and from the interface's own. */
struct arp_facts {
    int arp_ignore;
    int arp_announce;
    int arp_filter;
    int rp_filter;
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
    bool enabled; /* as by `ip link set up`, whether or not it has a carrier */
    bool up;
    bool default_route;
    struct strings addresses; /* "198.18.1.1/24", "fd00::1/64"; none that is link-local */
    char *master;             /* its bond, bridge or VRF */
    struct arp_facts sysctl;
    double link_gbps;      /* of one physical link under it, which is all that one flow gets */
    struct strings routes; /* what it leads to, in any table: "198.18.0.0/16"; at most ROUTES_MAX */
};

struct gpu_facts {
    char *pci;
    int numa;
    char *hca; /* the nearest by PCI path */
    enum acs acs;
    char *acs_bridge; /* the first that redirects */
};

/* Known only on a node with GPUs. */
struct gpudirect_facts {
    enum iommu iommu; /* the strictest of those of its GPUs and their HCAs */
    enum support peermem;
    enum support dma_buf; /* as far as the kernel and the GPU driver tell */
};

/* A PCI function of an NVIDIA network card that has no RDMA device. A host's VFs are left out. */
struct bare_card_facts {
    char *pci;
    int pci_device;
    char *driver;
    bool virtual_function; /* in a guest */
    bool flash_recovery;
    bool bonded; /* the second function of a RoCE LAG, which rightly has none */
    bool infiniband;
    bool elsewhere; /* its device is in another network namespace, as when a pod has it */
};

/* What /etc/nccl.conf sets for every job on the node. */
struct nccl_facts {
    int tos; /* NCCL_IB_TC */
    int sl;
    int gid_index;
};

/* Alike on all nodes that were started from one image. `kernel` and `ofed` are of it too. */
struct image_facts {
    char *os;           /* "Oracle Linux Server 8.10" */
    char *command_line; /* the kernel's, with only the values that bear on speed */
    char *rdma_core;    /* "44.0" */
    json_t *drivers;    /* an object: each module's version, or "loaded" where it has none */
    json_t *settings;   /* an object of texts: "net.ipv4.tcp_congestion_control": "cubic" */
};

struct node_facts {
    char *hostname;
    char *boot_id;
    char *kernel;
    char *machine; /* "x86_64" */
    char *ofed;
    char *serial;
    bool guest;            /* it is a virtual machine */
    bool source_routing;   /* an IPv4 rule chooses routes by source address */
    bool lockdown;         /* the kernel keeps even root from the registers of cards */
    char *product;         /* the machine's model */
    int64_t memlock_bytes; /* the hard limit; INT64_MAX where there is none */
    bool may_lock_any; /* there is none, or CAP_IPC_LOCK lifts it, as for root and in many pods */
    struct hca_facts *hcas; /* in natural order */
    size_t hca_count;
    struct netdev_facts *netdevs;
    size_t netdev_count;
    struct gpu_facts *gpus;
    size_t gpu_count;
    struct bare_card_facts *bare_cards;
    size_t bare_card_count;
    struct gpudirect_facts gpudirect;
    struct nccl_facts nccl;
    struct image_facts image;
};

/* The zero value asks for everything, at once. */
struct discovery_request {
    int pause_ms; /* before looking, for a caller that asks again and again */
    bool brief;   /* only sysfs's quick facts and what tells whether ports are ready */
    bool silent;  /* sends no packet, so InfiniBand's switches stay unknown */
    bool no_sudo;
};

enum {
    DISCOVERY_PAUSE_MAX_MS = 5000,
    DISCOVERY_ANSWER_MS = 60000, /* the longest that a request takes */
};

/* What a PCIe link carries one way, net of coding and headers; NAN where either is not known. */
double pcie_data_gbps(double gts, int width);

/* Whether two PCI addresses are functions of one card. NULL is on no card. */
bool pci_same_card(const char *a, const char *b);

/* NULL where the node has no interface of that name. */
struct netdev_facts *netdev_find(const struct node_facts *node, const char *name);

/* Whether the host has handed the card to a guest, a pod or a driver in user space. */
bool bare_card_is_lent(const struct bare_card_facts *card);

/* Whether it should have an RDMA device. On an Ethernet card, RoCE may be off on purpose. */
bool bare_card_lacks_driver(const struct bare_card_facts *card);

bool port_is_active(const struct port_facts *port);

/* RoCE gives every port a link-local GID, whether or not it has an address. */
bool port_is_addressed(const struct port_facts *port);

extern const char *const port_state_names[];
extern const char *const link_layer_names[];
extern const char *const netdev_kind_names[];

extern const struct schema gid_facts_schema, port_facts_schema, hca_facts_schema,
    netdev_facts_schema, gpu_facts_schema, bare_card_facts_schema, node_facts_schema,
    nccl_facts_schema, discovery_request_schema;

/* An InfiniBand port is there for jobs, whatever else it carries. */
static inline bool port_is_ethernet_front_end(const struct port_facts *port)
{
    return port->front_end && port->link_layer == LINK_ETHERNET;
}

/* The first of these interfaces that has the default route, or NULL. */
static inline const struct netdev_facts *
netdev_with_default_route(const struct netdev_facts *netdevs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (netdevs[i].default_route)
            return &netdevs[i];
    return NULL;
}
