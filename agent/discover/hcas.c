#include "agent/discover/hcas.h"

#include <stdlib.h>
#include <string.h>

#include "agent/discover/gids.h"
#include "agent/discover/pci.h"

/* The word of a file such as "4: ACTIVE". */
static char *read_word(struct folder folder, const char *path)
{
    char *text = sysfs_text(folder, "%s", path);
    const char *colon = text ? strstr(text, ": ") : NULL;
    char *word = xstrdup(colon ? colon + 2 : text);

    free(text);
    return word;
}

/* Each table of names starts with the one for what is not known. */
static int read_enum(struct folder folder, const char *path, const char *const *names)
{
    char *word = read_word(folder, path);
    int found = names_find(names, word);

    free(word);
    return found < 0 ? 0 : found;
}

/* "QDR", from "40 Gb/sec (4X QDR)". */
static char *read_signalling(struct folder folder)
{
    char *rate = sysfs_text(folder, "rate");
    const char *name = rate ? strstr(rate, "X ") : NULL;
    char *signalling = name ? xstrndup(name + 2, strcspn(name + 2, ")")) : NULL;

    free(rate);
    return signalling;
}

static void read_port(const struct discovery *discovery, struct folder folder, bool iwarp,
                      struct port_facts *port)
{
    port->state = (enum port_state)read_enum(folder, "state", port_state_names);
    port->link_layer = (enum link_layer)read_enum(folder, "link_layer", link_layer_names);
    port->physical_state = read_word(folder, "phys_state");
    port->gbps = sysfs_quantity(folder, "rate");
    port->lid = sysfs_int(folder, "lid");
    if (port->link_layer == LINK_INFINIBAND) {
        port->signalling = read_signalling(folder);
        port->sm_lid = sysfs_int(folder, "sm_lid");
    }
    gids_read(discovery, folder, iwarp, port);
}

static void read_ports(const struct discovery *discovery, struct folder device,
                       struct hca_facts *hca)
{
    struct strings names = sysfs_list(device, "ports");

    for (size_t i = 0; i < names.count; i++) {
        struct folder folder = sysfs_open(device, "ports/%s", names.items[i]);
        int number = sysfs_index(names.items[i]);

        if (sysfs_is_open(folder) && number != UNKNOWN) {
            struct port_facts *port = APPEND(hca->ports, hca->port_count);

            schema_init(&port_facts_schema, port);
            port->port = number;
            read_port(discovery, folder, hca->iwarp, port);
        }
        sysfs_close(folder);
    }
    strings_free(&names);
}

static void read_function(struct folder function, struct hca_facts *hca)
{
    hca->pci_vendor = sysfs_int(function, "vendor");
    hca->pci_device = sysfs_int(function, "device");
    hca->numa = sysfs_int(function, "numa_node");
    hca->pcie_gts = sysfs_quantity(function, "current_link_speed");
    hca->pcie_max_gts = sysfs_quantity(function, "max_link_speed");
    hca->pcie_width = pci_read_width(function, "current_link_width");
    hca->pcie_max_width = pci_read_width(function, "max_link_width");
    hca->virtual_function = sysfs_exists(function, "physfn") ||
                            pci_is_virtual_function_id(hca->pci_vendor, hca->pci_device);
    hca->physical_function = sysfs_link_name(function, "physfn");
    hca->driver = sysfs_link_name(function, "driver");
    hca->driver_version = sysfs_text(function, "driver/module/version");
}

/* `device` is a PCI function or, for a subfunction, lies under one. Soft-RoCE has none. */
static void read_pci(const struct discovery *discovery, struct folder device, struct hca_facts *hca)
{
    char *path = sysfs_resolve(discovery->sysfs, "class/infiniband/%s/device", hca->name);
    const char *address = pci_cut_path(path);
    struct folder function = address ? sysfs_open_root(path) : sysfs_open(device, "device");

    hca->pci = xstrdup(address);
    read_function(function, hca);
    sysfs_close(function);
    free(path);
}

static void read_hca(const struct discovery *discovery, struct folder device, struct hca_facts *hca)
{
    char *node_type = read_word(device, "node_type");

    hca->iwarp = text_equal(node_type, "RNIC");
    free(node_type);
    hca->node_guid = sysfs_text(device, "node_guid");
    hca->system_guid = sysfs_text(device, "sys_image_guid");
    hca->firmware = sysfs_text(device, "fw_ver");
    hca->board = sysfs_text(device, "board_id");
    read_pci(discovery, device, hca);
    read_ports(discovery, device, hca);
}

void hcas_read(struct discovery *discovery)
{
    struct strings names = sysfs_list(discovery->root, "class/infiniband");
    struct node_facts *node = discovery->node;

    for (size_t i = 0; i < names.count; i++) {
        struct folder device = sysfs_open(discovery->root, "class/infiniband/%s", names.items[i]);
        struct hca_facts *hca;

        if (!sysfs_is_open(device))
            continue;
        hca = APPEND(node->hcas, node->hca_count);
        schema_init(&hca_facts_schema, hca);
        hca->name = xstrdup(names.items[i]);
        read_hca(discovery, device, hca);
        sysfs_close(device);
    }
    strings_free(&names);
}

/* RDMA devices and ports that look like any other, but carry no data. */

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
        char *device =
            sysfs_text(discovery->root, "class/infiniband_verbs/%s/ibdev", entries.items[i]);

        for (size_t h = 0; h < node->hca_count; h++)
            if (text_equal(node->hcas[h].name, device) && !node->hcas[h].verbs_device)
                node->hcas[h].verbs_device = xstrdup(entries.items[i]);
        free(device);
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
