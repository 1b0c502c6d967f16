/* class/infiniband: the HCAs, their PCI functions and their ports. */
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"
#include "agent/discover/steps.h"

/* The word of a file such as "4: ACTIVE". */
static char *read_word(struct folder folder, const char *path)
{
    char *text = sysfs_text(folder, path);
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
