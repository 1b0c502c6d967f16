#include "agent/discover/pci.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "protocol/facts.h"

#define HEX "[0123456789abcdef]"

bool pci_address_is_valid(const char *text)
{
    /* Domains behind Intel's VMD have five digits. */
    size_t domain = text ? strspn(text, "0123456789abcdef") : 0;

    return domain >= 4 && domain <= 8 &&
           fnmatch(":" HEX HEX ":[01]" HEX ".[01234567]", text + domain, 0) == 0;
}

const char *pci_cut_path(char *path)
{
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0')
        if (pci_address_is_valid(slash + 1))
            return slash + 1;
    return NULL;
}

struct strings pci_chain(const char *sysfs, const char *address)
{
    char *path = address ? sysfs_resolve(sysfs, "bus/pci/devices/%s", address) : NULL;
    struct strings chain = {0};

    for (char *rest = path, *name; (name = strsep(&rest, "/"));)
        if (pci_address_is_valid(name))
            strings_add(&chain, name);
    free(path);
    return chain;
}

int pci_read_width(struct folder function, const char *path)
{
    int lanes = sysfs_int(function, "%s", path);

    return lanes >= 1 && lanes <= 32 ? lanes : UNKNOWN;
}

bool pci_is_virtual_function_id(int vendor, int device)
{
    static const int ids[] = {0x1004, 0x1012, 0x1014, 0x1016, 0x1018,
                              0x101a, 0x101c, 0x101e, 0xa2d3};

    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (vendor == PCI_VENDOR_MELLANOX && device == ids[i])
            return true;
    return false;
}

/* The PCIe links that a card's data must cross, and what they can carry. */

/* One end's view of a link. */
static struct pcie_link_facts read_end(const struct discovery *discovery, const char *address)
{
    struct folder folder = sysfs_open(discovery->root, "bus/pci/devices/%s", address);
    struct pcie_link_facts end = {
        .gts = sysfs_quantity(folder, "current_link_speed"),
        .width = pci_read_width(folder, "current_link_width"),
        .max_gts = sysfs_quantity(folder, "max_link_speed"),
        .max_width = pci_read_width(folder, "max_link_width"),
    };

    sysfs_close(folder);
    return end;
}

/* `bridge` may be NULL. A link whose state cannot be read is left out. */
static void add_link(const struct discovery *discovery, struct hca_facts *hca, const char *device,
                     const char *bridge)
{
    struct pcie_link_facts link = read_end(discovery, device), above;

    if (isnan(pcie_data_gbps(link.gts, link.width)))
        return;
    link.name = xstrndup(device, strcspn(device, "."));
    if (isnan(pcie_data_gbps(link.max_gts, link.max_width))) {
        link.max_gts = link.gts;
        link.max_width = link.width;
    }
    above = bridge ? read_end(discovery, bridge) : (struct pcie_link_facts){0};
    if (pcie_data_gbps(above.max_gts, above.max_width) > 0) {
        link.bridge = xstrdup(bridge);
        link.max_gts = MIN(link.max_gts, above.max_gts);
        link.max_width = MIN(link.max_width, above.max_width);
    }
    *APPEND(hca->pcie_path, hca->pcie_path_count) = link;
}

/*
 * Going up from a card, a switch's downstream and upstream ports alternate, up to a root port. A
 * virtual function uses the link of its parent. A hypervisor makes up its bridges and their speeds.
 */
static void read_path(const struct discovery *discovery, struct hca_facts *hca)
{
    const char *card = hca->physical_function ? hca->physical_function : hca->pci;
    struct strings chain = pci_chain(discovery->sysfs, card);
    size_t left = discovery->node->guest ? 0 : chain.count;

    add_link(discovery, hca, card, left >= 2 ? chain.items[left - 2] : NULL);
    for (; left >= 4; left -= 2)
        add_link(discovery, hca, chain.items[left - 3], chain.items[left - 4]);
    strings_free(&chain);
}

/* Of two that are as narrow, the upper one is shared by more cards. */
static void name_narrowest(struct hca_facts *hca)
{
    const struct pcie_link_facts *own = hca->pcie_path, *narrowest = own;

    hca->pcie_own_link = xstrdup(own->name);
    hca->pcie_gbps = hca->pcie_own_gbps = pcie_data_gbps(own->gts, own->width);
    for (const struct pcie_link_facts *link = own; link < END_OF(own, hca->pcie_path_count);
         link++) {
        if (pcie_data_gbps(link->gts, link->width) <= hca->pcie_gbps) {
            narrowest = link;
            hca->pcie_gbps = pcie_data_gbps(link->gts, link->width);
        }
    }
    hca->pcie_link = xstrdup(narrowest->name);
}

void pcie_links_read(struct discovery *discovery)
{
    for (size_t i = 0; i < discovery->node->hca_count; i++) {
        struct hca_facts *hca = &discovery->node->hcas[i];

        if (hca->pci)
            read_path(discovery, hca);
        if (hca->pcie_path_count)
            name_narrowest(hca);
    }
}

/* bus/pci: the GPUs, and the network cards that should have an RDMA device and do not. */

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

    for (size_t i = 0; i < netdevs.count && !master; i++)
        master = sysfs_link_name(function, "net/%s/master", netdevs.items[i]);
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
