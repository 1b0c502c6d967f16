/* RDMA devices and ports that look like any other, but carry no data. */
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"
#include "agent/discover/steps.h"

enum {
    CONNECTX_7 = 0x1021,
    BRIDGE_FUNCTIONS = 4,
    VPD_MAX = 4096
};

static bool is_infiniband(const struct hca_facts *hca)
{
    return hca->port_count > 0 && hca->ports[0].link_layer == LINK_INFINIBAND;
}

/* ConnectX-7 adapters have at most two InfiniBand ports; the bridge of an HGX board has four. */
static bool is_shaped_like_bridge(const struct node_facts *node, const struct hca_facts *hca)
{
    struct strings functions = {0};
    size_t count;

    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_facts *other = &node->hcas[i];

        if (pci_same_card(hca->pci, other->pci) && other->pci_vendor == PCI_VENDOR_MELLANOX &&
            other->pci_device == CONNECTX_7 && is_infiniband(other) &&
            !strings_contain(&functions, other->pci))
            strings_add(&functions, other->pci);
    }
    count = functions.count;
    strings_free(&functions);
    return count == BRIDGE_FUNCTIONS;
}

/* The VPD says so, but only root may read it. */
static bool manages_nvswitches(const struct discovery *discovery, const struct hca_facts *hca)
{
    static const char mark[] = "SW_MNG";
    struct folder device;
    char vpd[VPD_MAX];
    ssize_t length;

    if (!is_infiniband(hca) || hca->virtual_function)
        return false;
    device = sysfs_open(discovery->root, "class/infiniband/%s/device", hca->name);
    length = sysfs_bytes(device, "vpd", vpd, sizeof vpd);
    sysfs_close(device);
    if (length > 0)
        return memmem(vpd, (size_t)length, mark, strlen(mark)) != NULL;
    return is_shaped_like_bridge(discovery->node, hca);
}

static void find_verbs_devices(const struct discovery *discovery)
{
    struct strings entries = sysfs_list(discovery->root, "class/infiniband_verbs");
    struct node_facts *node = discovery->node;

    for (size_t i = 0; i < entries.count; i++) {
        char *path = xasprintf("class/infiniband_verbs/%s/ibdev", entries.items[i]);
        char *device = sysfs_text(discovery->root, path);

        for (size_t h = 0; h < node->hca_count; h++)
            if (text_equal(node->hcas[h].name, device) && !node->hcas[h].verbs_device)
                node->hcas[h].verbs_device = xstrdup(entries.items[i]);
        free(device);
        free(path);
    }
    strings_free(&entries);
}

/* The subnet-management device of an XDR card shares its parent's function, and has no verbs. */
static bool is_smi_device(const struct node_facts *node, const struct hca_facts *hca)
{
    if (!hca->pci || hca->verbs_device)
        return false;
    for (size_t i = 0; i < node->hca_count; i++) {
        const struct hca_facts *parent = &node->hcas[i];

        if (parent != hca && text_equal(parent->pci, hca->pci) &&
            (parent->verbs_device || text_starts_with(hca->name, "smi")))
            return true;
    }
    return false;
}

/* Only some functions of the card that manages the NVSwitches bear the mark. */
static void spread_over_cards(struct node_facts *node)
{
    for (size_t i = 0; i < node->hca_count; i++)
        for (size_t j = 0; j < node->hca_count && node->hcas[i].management; j++)
            node->hcas[j].management |= pci_same_card(node->hcas[i].pci, node->hcas[j].pci);
}

void management_mark(struct discovery *discovery)
{
    struct node_facts *node = discovery->node;

    find_verbs_devices(discovery);
    for (size_t i = 0; i < node->hca_count; i++)
        node->hcas[i].management = manages_nvswitches(discovery, &node->hcas[i]);
    spread_over_cards(node);
    for (size_t i = 0; i < node->hca_count; i++)
        node->hcas[i].management |= is_smi_device(node, &node->hcas[i]);
}

static bool is_multi_plane(const struct hca_facts *hca)
{
    for (size_t i = 0; hca->port_count > 2 && i < hca->port_count; i++)
        if (hca->ports[i].link_layer == LINK_ETHERNET && hca->ports[i].netdevs.count > 0)
            return true;
    return false;
}

/* A plane that loses its link keeps its interface. */
void unused_ports_mark(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];
        bool multi_plane = is_multi_plane(hca);

        for (size_t p = 0; multi_plane && p < hca->port_count; p++)
            hca->ports[p].unused =
                hca->ports[p].state == PORT_DOWN && hca->ports[p].netdevs.count == 0;
    }
}
