#include "protocol/facts.h"

#include <math.h>
#include <string.h>

/* What headers and acknowledgements leave of a PCIe link: perftest gets 215 Gb/s of 16 GT/s x16. */
#define PCIE_PAYLOAD_SHARE 0.86

const char *const port_state_names[] = {"",       "DOWN",         "INIT", "ARMED",
                                        "ACTIVE", "ACTIVE_DEFER", NULL};
const char *const link_layer_names[] = {"", "InfiniBand", "Ethernet", "Unknown", NULL};
const char *const netdev_kind_names[] = {"none", "ipoib", "roce", "iwarp", NULL};
static const char *const gid_type_names[] = {"infiniband", "roce-v1", "roce-v2", "iwarp", NULL};
static const char *const dot1x_names[] = {"", "authorized", "unauthorized", "not-started", NULL};
static const char *const acs_names[] = {"", "no-switch", "off", "redirecting", NULL};
static const char *const iommu_names[] = {"", "off", "passthrough", "translating", NULL};
static const char *const support_names[] = {"", "present", "absent", NULL};

static const struct field gid_fields[] = {
    FIELD(struct gid_facts, index),
    NAME_FIELD(struct gid_facts, gid),
    ENUM_FIELD(struct gid_facts, type, gid_type_names),
    FIELD(struct gid_facts, netdev),
    FIELD(struct gid_facts, subnet),
    FIELD(struct gid_facts, rank),
};
const struct schema gid_facts_schema = SCHEMA(struct gid_facts, gid_fields);

static const struct field member_fields[] = {
    NAME_FIELD(struct member_facts, netdev),
    FIELD(struct member_facts, up),
    GBPS_FIELD(struct member_facts, gbps),
};
static const struct schema member_schema = SCHEMA(struct member_facts, member_fields);

static const struct field link_fields[] = {
    NAME_FIELD(struct pcie_link_facts, name), FIELD(struct pcie_link_facts, bridge),
    FIELD(struct pcie_link_facts, gts),       FIELD(struct pcie_link_facts, width),
    FIELD(struct pcie_link_facts, max_gts),   FIELD(struct pcie_link_facts, max_width),
};
static const struct schema link_schema = SCHEMA(struct pcie_link_facts, link_fields);

static const struct field port_fields[] = {
    FIELD(struct port_facts, port),
    ENUM_FIELD(struct port_facts, state, port_state_names),
    FIELD(struct port_facts, physical_state),
    ENUM_FIELD(struct port_facts, link_layer, link_layer_names),
    GBPS_FIELD(struct port_facts, gbps),
    FIELD(struct port_facts, signalling),
    FIELD(struct port_facts, guid),
    FIELD(struct port_facts, lid),
    FIELD(struct port_facts, sm_lid),
    FIELD(struct port_facts, gid_index),
    LIST_FIELD(struct port_facts, gids, gid_count, gid_facts_schema),
    FIELD(struct port_facts, subnet),
    FIELD(struct port_facts, netdevs),
    FIELD(struct port_facts, front_end),
    FIELD(struct port_facts, unused),
    FIELD(struct port_facts, link_downs),
    ENUM_FIELD(struct port_facts, dot1x, dot1x_names),
    FIELD(struct port_facts, dot1x_detail),
    FIELD(struct port_facts, switch_id),
    FIELD(struct port_facts, switch_name),
    FIELD(struct port_facts, switch_port),
    LIST_FIELD(struct port_facts, members, member_count, member_schema),
    FIELD(struct port_facts, active_backup),
};
const struct schema port_facts_schema = SCHEMA(struct port_facts, port_fields);

static const struct field hca_fields[] = {
    NAME_FIELD(struct hca_facts, name),
    FIELD(struct hca_facts, node_guid),
    FIELD(struct hca_facts, system_guid),
    FIELD(struct hca_facts, firmware),
    FIELD(struct hca_facts, board),
    FIELD(struct hca_facts, serial),
    FIELD(struct hca_facts, part_number),
    FIELD(struct hca_facts, driver),
    FIELD(struct hca_facts, driver_version),
    FIELD(struct hca_facts, pci),
    FIELD(struct hca_facts, pci_vendor),
    FIELD(struct hca_facts, pci_device),
    FIELD(struct hca_facts, numa),
    FIELD(struct hca_facts, pcie_gts),
    FIELD(struct hca_facts, pcie_max_gts),
    FIELD(struct hca_facts, pcie_width),
    FIELD(struct hca_facts, pcie_max_width),
    FIELD(struct hca_facts, pcie_link),
    GBPS_FIELD(struct hca_facts, pcie_gbps),
    FIELD(struct hca_facts, pcie_own_link),
    GBPS_FIELD(struct hca_facts, pcie_own_gbps),
    LIST_FIELD(struct hca_facts, pcie_path, pcie_path_count, link_schema),
    FIELD(struct hca_facts, aer_correctable),
    FIELD(struct hca_facts, aer_uncorrectable),
    FIELD(struct hca_facts, verbs_device),
    FIELD(struct hca_facts, lacks_device_file),
    FIELD(struct hca_facts, iwarp),
    FIELD(struct hca_facts, virtual_function),
    FIELD(struct hca_facts, physical_function),
    FIELD(struct hca_facts, management),
    FIELD(struct hca_facts, gpu),
    LIST_FIELD(struct hca_facts, ports, port_count, port_facts_schema),
};
const struct schema hca_facts_schema = SCHEMA(struct hca_facts, hca_fields);

static const struct field arp_fields[] = {
    FIELD(struct arp_facts, arp_ignore),
    FIELD(struct arp_facts, arp_announce),
    FIELD(struct arp_facts, arp_filter),
    FIELD(struct arp_facts, rp_filter),
};
static const struct schema arp_facts_schema = SCHEMA(struct arp_facts, arp_fields);

static const struct field netdev_fields[] = {
    NAME_FIELD(struct netdev_facts, name),
    FIELD(struct netdev_facts, rdma),
    ENUM_FIELD(struct netdev_facts, kind, netdev_kind_names),
    FIELD(struct netdev_facts, hca),
    FIELD(struct netdev_facts, port),
    FIELD(struct netdev_facts, mac),
    FIELD(struct netdev_facts, mtu),
    GBPS_FIELD(struct netdev_facts, gbps),
    FIELD(struct netdev_facts, enabled),
    FIELD(struct netdev_facts, up),
    FIELD(struct netdev_facts, default_route),
    FIELD(struct netdev_facts, addresses),
    FIELD(struct netdev_facts, master),
    OBJECT_FIELD(struct netdev_facts, sysctl, arp_facts_schema),
    GBPS_FIELD(struct netdev_facts, link_gbps),
    FIELD(struct netdev_facts, routes),
};
const struct schema netdev_facts_schema = SCHEMA(struct netdev_facts, netdev_fields);

static const struct field gpu_fields[] = {
    NAME_FIELD(struct gpu_facts, pci),   FIELD(struct gpu_facts, numa),
    FIELD(struct gpu_facts, hca),        ENUM_FIELD(struct gpu_facts, acs, acs_names),
    FIELD(struct gpu_facts, acs_bridge),
};
const struct schema gpu_facts_schema = SCHEMA(struct gpu_facts, gpu_fields);

static const struct field bare_card_fields[] = {
    NAME_FIELD(struct bare_card_facts, pci),   FIELD(struct bare_card_facts, pci_device),
    FIELD(struct bare_card_facts, driver),     FIELD(struct bare_card_facts, flash_recovery),
    FIELD(struct bare_card_facts, bonded),     FIELD(struct bare_card_facts, virtual_function),
    FIELD(struct bare_card_facts, infiniband), FIELD(struct bare_card_facts, elsewhere),
};
const struct schema bare_card_facts_schema = SCHEMA(struct bare_card_facts, bare_card_fields);

static const struct field gpudirect_fields[] = {
    ENUM_FIELD(struct gpudirect_facts, iommu, iommu_names),
    ENUM_FIELD(struct gpudirect_facts, peermem, support_names),
    ENUM_FIELD(struct gpudirect_facts, dma_buf, support_names),
};
static const struct schema gpudirect_schema = SCHEMA(struct gpudirect_facts, gpudirect_fields);

static const struct field nccl_fields[] = {
    FIELD(struct nccl_facts, tos),
    FIELD(struct nccl_facts, sl),
    FIELD(struct nccl_facts, gid_index),
};
const struct schema nccl_facts_schema = SCHEMA(struct nccl_facts, nccl_fields);

static const struct field image_fields[] = {
    FIELD(struct image_facts, os),        FIELD(struct image_facts, command_line),
    FIELD(struct image_facts, rdma_core), FIELD(struct image_facts, drivers),
    FIELD(struct image_facts, settings),
};
static const struct schema image_schema = SCHEMA(struct image_facts, image_fields);

static const struct field node_fields[] = {
    FIELD(struct node_facts, hostname),
    FIELD(struct node_facts, boot_id),
    FIELD(struct node_facts, kernel),
    FIELD(struct node_facts, ofed),
    FIELD(struct node_facts, machine),
    FIELD(struct node_facts, serial),
    FIELD(struct node_facts, guest),
    FIELD(struct node_facts, source_routing),
    FIELD(struct node_facts, lockdown),
    FIELD(struct node_facts, product),
    FIELD(struct node_facts, memlock_bytes),
    FIELD(struct node_facts, may_lock_any),
    LIST_FIELD(struct node_facts, hcas, hca_count, hca_facts_schema),
    LIST_FIELD(struct node_facts, netdevs, netdev_count, netdev_facts_schema),
    LIST_FIELD(struct node_facts, gpus, gpu_count, gpu_facts_schema),
    LIST_FIELD(struct node_facts, bare_cards, bare_card_count, bare_card_facts_schema),
    OBJECT_FIELD(struct node_facts, gpudirect, gpudirect_schema),
    OBJECT_FIELD(struct node_facts, nccl, nccl_facts_schema),
    OBJECT_FIELD(struct node_facts, image, image_schema),
};
const struct schema node_facts_schema = SCHEMA(struct node_facts, node_fields);

static const struct field request_fields[] = {
    FIELD(struct discovery_request, pause_ms),
    FIELD(struct discovery_request, brief),
    FIELD(struct discovery_request, silent),
    FIELD(struct discovery_request, no_sudo),
};
const struct schema discovery_request_schema = SCHEMA(struct discovery_request, request_fields);

double pcie_data_gbps(double gts, int width)
{
    double coding = gts < 8 ? 8.0 / 10 : gts < 64 ? 128.0 / 130 : 242.0 / 256;

    return gts > 0 && width > 0 ? gts * width * coding * PCIE_PAYLOAD_SHARE : NAN;
}

bool pci_same_card(const char *a, const char *b)
{
    return a && b && strncmp(a, b, strcspn(a, ".") + 1) == 0;
}

struct netdev_facts *netdev_find(const struct node_facts *node, const char *name)
{
    for (size_t i = 0; i < node->netdev_count; i++)
        if (text_equal(node->netdevs[i].name, name))
            return &node->netdevs[i];
    return NULL;
}

bool bare_card_is_lent(const struct bare_card_facts *card)
{
    return card->elsewhere || (card->driver && strstr(card->driver, "vfio"));
}

bool bare_card_lacks_driver(const struct bare_card_facts *card)
{
    return !card->bonded && !card->flash_recovery && !bare_card_is_lent(card) &&
           (card->infiniband || !card->driver);
}

bool port_is_active(const struct port_facts *port)
{
    return port->state == PORT_ACTIVE || port->state == PORT_ACTIVE_DEFER;
}

bool port_is_addressed(const struct port_facts *port)
{
    return port->gid_count && !text_starts_with(port->gids[0].gid, "fe80:");
}
