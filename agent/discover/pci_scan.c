/* bus/pci: the GPUs, and the network cards that should have an RDMA device and do not. */
#include <stdlib.h>
#include <string.h>

#include "agent/discover/pci.h"
#include "agent/discover/steps.h"

enum {
    VENDOR_NVIDIA = 0x10de,
    VENDOR_AMD = 0x1002,
    AMD_ES1000 = 0x515e, /* the console of older BMCs */
    BASE_CLASS_NETWORK = 0x02,
    BASE_CLASS_DISPLAY = 0x03,
    BASE_CLASS_ACCELERATOR = 0x12, /* AMD's Instinct MI300 */
    CLASS_INFINIBAND = 0x0207,
    CLASS_INFINIBAND_BUS = 0x0c06,
    /* A card without firmware gives its chip's hardware ID as its device ID. */
    RECOVERY_ID_FIRST = 0x0191,
    RECOVERY_ID_LAST = 0x025f,
};

struct function {
    const char *address;
    struct folder folder;
    int vendor;
    int device;
    int class; /* base class and subclass */
};

static bool is_gpu(const struct function *function)
{
    int base_class = function->class >> 8;

    if (function->vendor == VENDOR_AMD)
        return function->device != AMD_ES1000 &&
               (base_class == BASE_CLASS_DISPLAY || base_class == BASE_CLASS_ACCELERATOR);
    return function->vendor == VENDOR_NVIDIA && base_class == BASE_CLASS_DISPLAY;
}

static bool is_in_recovery(const struct function *function)
{
    return function->device >= RECOVERY_ID_FIRST && function->device <= RECOVERY_ID_LAST;
}

static bool is_bare_card(const struct node_facts *node, const struct function *function)
{
    /* A host hands its virtual functions to guests and containers, devices and all. */
    if (function->vendor != PCI_VENDOR_MELLANOX || sysfs_exists(function->folder, "physfn"))
        return false;
    for (size_t i = 0; i < node->hca_count; i++)
        if (text_equal(node->hcas[i].pci, function->address))
            return false;
    return function->class >> 8 == BASE_CLASS_NETWORK || function->class == CLASS_INFINIBAND_BUS ||
           is_in_recovery(function);
}

/* The bond or bridge of which a function's interface is a member. The caller frees it. */
static char *read_master(struct folder function)
{
    struct strings netdevs = sysfs_list(function, "net");
    char *master = NULL;

    for (size_t i = 0; i < netdevs.count && !master; i++) {
        char *path = xasprintf("net/%s/master", netdevs.items[i]);

        master = sysfs_link_name(function, path);
        free(path);
    }
    strings_free(&netdevs);
    return master;
}

/* The driver calls a LAG's device mlx5_bond_N, but udev may have renamed it. */
static bool is_lag_of(const struct discovery *discovery, const struct hca_facts *hca,
                      const char *master)
{
    struct folder sibling = sysfs_open(discovery->root, "class/infiniband/%s/device", hca->name);
    char *sibling_master = read_master(sibling);
    bool lag = strstr(hca->name, "_bond_") || (master && text_equal(master, sibling_master));

    free(sibling_master);
    sysfs_close(sibling);
    return lag;
}

static void add_bare_card(const struct discovery *discovery, const struct function *function)
{
    struct node_facts *node = discovery->node;
    struct bare_card_facts *card = APPEND(node->bare_cards, node->bare_card_count);
    char *master = read_master(function->folder);

    card->pci = xstrdup(function->address);
    card->pci_device = function->device;
    card->driver = sysfs_link_name(function->folder, "driver");
    card->virtual_function = pci_is_virtual_function_id(function->vendor, function->device);
    card->flash_recovery = is_in_recovery(function);
    card->infiniband =
        function->class == CLASS_INFINIBAND || function->class == CLASS_INFINIBAND_BUS;
    /* The folder stays when its device goes to another namespace, and goes with the driver. */
    card->elsewhere = sysfs_exists(function->folder, "infiniband");
    for (size_t i = 0; i < node->hca_count; i++)
        if (pci_same_card(node->hcas[i].pci, card->pci) &&
            is_lag_of(discovery, &node->hcas[i], master))
            card->bonded = true;
    free(master);
}

static void scan_function(const struct discovery *discovery, const char *address)
{
    struct folder folder = sysfs_open(discovery->root, "bus/pci/devices/%s", address);
    struct function function = {address, folder, .vendor = sysfs_int(folder, "vendor")};
    struct node_facts *node = discovery->node;
    int class = sysfs_int(folder, "class");

    function.device = sysfs_int(folder, "device");
    function.class = class == UNKNOWN ? 0 : class >> 8;
    if (is_gpu(&function))
        *APPEND(node->gpus, node->gpu_count) =
            (struct gpu_facts){.pci = xstrdup(address), .numa = sysfs_int(folder, "numa_node")};
    else if (is_bare_card(node, &function))
        add_bare_card(discovery, &function);
    sysfs_close(folder);
}

/* Natural order would put bus 0a before bus 09. */
static int compare_addresses(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void pci_scan(struct discovery *discovery)
{
    struct strings addresses = sysfs_list(discovery->root, "bus/pci/devices");

    array_sort(addresses.items, addresses.count, sizeof(char *), compare_addresses);
    for (size_t i = 0; i < addresses.count; i++)
        if (pci_address_is_valid(addresses.items[i]))
            scan_function(discovery, addresses.items[i]);
    strings_free(&addresses);
}
