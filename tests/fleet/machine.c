#include "tests/fleet/machine.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OFED "MLNX_OFED_LINUX-24.10-1.1.4.0"
#define GID_PREFIX "::ffff:"

struct card_model {
    const char *firmware, *board, *part_number, *device_type;
    int pci_device;
    double pcie_gts;
    int gbps;
    const char *signalling;
};

static const struct card_model connectx_7 = {
    "28.39.1002", "MT_0000000838", "MCX75310AAS-NEAT", "ConnectX7", 0x1021, 32, 400, "NDR"};
static const struct card_model connectx_6 = {
    "20.39.1002", "MT_0000000223", "MCX653105A-HDAT", "ConnectX6", 0x101b, 16, 200, "HDR"};
static const struct card_model connectx_6_dx = {
    "22.39.1002", "MT_0000000359", "MCX623106AN-CDAT", "ConnectX6DX", 0x101d, 16, 100, "EDR"};

/* Each is behind the PCIe switch of one GPU, whose buses are the three below `switch_bus`. */
static const struct function {
    const char *hca;
    int rail;
    int bus, number;
    int switch_bus;
} functions[] = {
    {"mlx5_0", 0, 0x1a, 0, 0x1a},        {"mlx5_1", FRONT_END, 0x1b, 0, 0x1a},
    {"mlx5_2", UNCABLED, 0x1b, 1, 0x1a}, {"mlx5_3", 1, 0x3c, 0, 0x3c},
    {"mlx5_4", 2, 0x4d, 0, 0x4d},        {"mlx5_5", 3, 0x5e, 0, 0x5e},
    {"mlx5_6", 4, 0x9c, 0, 0x9c},        {"mlx5_7", 5, 0xbc, 0, 0xbc},
    {"mlx5_8", 6, 0xcc, 0, 0xcc},        {"mlx5_9", 7, 0xdc, 0, 0xdc},
};

/* One function of one node. */
struct device {
    const struct cluster *cluster;
    int node, index;
    const struct function *function;
    const struct card_model *model;
    bool is_rail, cabled;
};

static struct device device_at(const struct cluster *cluster, int node, size_t index)
{
    const struct function *function = &functions[index];
    bool is_rail = function->rail != UNCABLED && function->rail != FRONT_END;
    const struct card_model *model = cluster->nodes[node].a100 ? &connectx_6 : &connectx_7;

    return (struct device){cluster,
                           node,
                           (int)index,
                           function,
                           is_rail ? model : &connectx_6_dx,
                           is_rail,
                           function->rail != UNCABLED};
}

char *machine_name(const struct cluster *cluster, int node)
{
    return xasprintf("gpu%0*d", snprintf(NULL, 0, "%d", cluster->scenario.nodes - 1), node);
}

int machine_named(const struct cluster *cluster, const char *name)
{
    long node = text_starts_with(name, "gpu") ? strtol(name + strlen("gpu"), NULL, 10) : UNKNOWN;

    return node >= 0 && node < cluster->scenario.nodes ? (int)node : UNKNOWN;
}

const char *machine_hca(int rail)
{
    const struct function *function = functions;

    while (function->rail != rail)
        function++;
    return function->hca;
}

bool machine_find_hca(const char *name, int *rail)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (text_equal(functions[i].hca, name)) {
            *rail = functions[i].rail;
            return true;
        }
    }
    return false;
}

static int network_of(int rail)
{
    return rail == FRONT_END ? 0 : rail + 1;
}

char *machine_address(int node, int rail)
{
    return xasprintf("10.%d.%d.%d", network_of(rail), (node + 1) / 256, (node + 1) % 256);
}

bool machine_find_address(const struct cluster *cluster, const char *text, int *node, int *rail)
{
    unsigned char bytes[4];

    if (text && text_starts_with(text, GID_PREFIX))
        text += strlen(GID_PREFIX);
    if (!text || inet_pton(AF_INET, text, bytes) != 1 || bytes[0] != 10 || bytes[1] > RAILS)
        return false;
    *node = bytes[2] * 256 + bytes[3] - 1;
    *rail = bytes[1] ? bytes[1] - 1 : FRONT_END;
    return *node >= 0 && *node < cluster->scenario.nodes;
}

char *machine_leaf_name(int leaf)
{
    return xasprintf("leaf%d", leaf);
}

static char *pci_of(const struct device *device)
{
    return xasprintf("0000:%02x:00.%d", device->function->bus, device->function->number);
}

static char *netdev_of(const struct device *device)
{
    const struct function *function = device->function;

    if (device->is_rail)
        return xasprintf("enp%ds0np0", function->bus);
    return xasprintf("enp%ds0f%dnp%d", function->bus, function->number, function->number);
}

static char *subnet_of(const struct device *device)
{
    return xasprintf("10.%d.0.0/16", network_of(device->function->rail));
}

static void add_gid(const struct device *device, struct port_facts *port, int index)
{
    static const int ranks[] = {13, 9, 4, 0};
    struct gid_facts *gid = APPEND(port->gids, port->gid_count);

    schema_init(&gid_facts_schema, gid);
    gid->index = index;
    gid->type = index % 2 ? GID_ROCE_V2 : GID_ROCE_V1;
    gid->netdev = netdev_of(device);
    gid->rank = ranks[index];
    if (index < 2) {
        gid->gid = xasprintf("fe80::a288:c2ff:fe%02x:%x", device->index, device->node + 1);
    } else {
        char *address = machine_address(device->node, device->function->rail);

        gid->gid = xasprintf(GID_PREFIX "%s", address);
        gid->subnet = subnet_of(device);
        free(address);
    }
}

static void add_switch(const struct device *device, struct port_facts *port)
{
    const struct cluster *cluster = device->cluster;
    int rail = device->function->rail, rails = cluster->scenario.rails_per_leaf;
    int leaf = cluster_leaf_of(cluster, device->node * RAILS + rail);

    port->switch_id = xasprintf("9c:05:91:%02x:%02x:%02x", leaf >> 16, leaf >> 8 & 255, leaf & 255);
    port->switch_name = machine_leaf_name(leaf);
    port->switch_port =
        xasprintf("swp%d", cluster->nodes[device->node].place * rails + rail % rails + 1);
}

static void add_port(const struct device *device, struct hca_facts *hca)
{
    struct port_facts *port = APPEND(hca->ports, hca->port_count);
    char *netdev = netdev_of(device);

    schema_init(&port_facts_schema, port);
    port->port = 1;
    port->state = device->cabled ? PORT_ACTIVE : PORT_DOWN;
    port->physical_state = xstrdup(device->cabled ? "LinkUp" : "Disabled");
    port->link_layer = LINK_ETHERNET;
    port->gbps = device->cabled ? device->model->gbps : 40;
    port->guid = xasprintf("a288:c2ff:fe%02x:%04x", device->index, device->node + 1);
    port->lid = 0;
    port->gid_index = device->cabled ? 3 : 1;
    for (int index = port->gid_index; index >= 0; index--)
        add_gid(device, port, index);
    port->subnet = device->cabled ? subnet_of(device) : NULL;
    strings_add(&port->netdevs, netdev);
    port->front_end = device->function->rail == FRONT_END;
    port->link_downs = 1;
    if (device->is_rail && device->cluster->scenario.leaves != LEAVES_HIDDEN)
        add_switch(device, port);
    free(netdev);
}

static void add_link(struct hca_facts *hca, int bus, char *bridge, double gts)
{
    *APPEND(hca->pcie_path, hca->pcie_path_count) =
        (struct pcie_link_facts){xasprintf("0000:%02x:00", bus), bridge, gts, 16, gts, 16};
}

static bool is_guest(const struct cluster *cluster)
{
    return cluster->scenario.uplink_gbps > 0;
}

/* A guest sees the card's own link, and nothing above it. */
static void add_pcie(const struct device *device, struct hca_facts *hca)
{
    int bus = device->function->bus, top = device->function->switch_bus - 3;
    bool guest = is_guest(device->cluster);

    hca->pcie_gts = hca->pcie_max_gts = device->model->pcie_gts;
    hca->pcie_width = hca->pcie_max_width = 16;
    hca->pcie_gbps = hca->pcie_own_gbps = pcie_data_gbps(hca->pcie_gts, 16);
    hca->pcie_link = xasprintf("0000:%02x:00", device->is_rail && !guest ? top : bus);
    hca->pcie_own_link = xasprintf("0000:%02x:00", bus);
    add_link(hca, bus,
             guest ? NULL : xasprintf("0000:%02x:0%d.0", top + 1, device->is_rail ? 0 : 2),
             hca->pcie_gts);
    if (!guest)
        add_link(hca, top, xasprintf("0000:%02x:01.0", top - 1),
                 device_at(device->cluster, device->node, 0).model->pcie_gts);
}

static void add_hca(const struct device *device, struct node_facts *node)
{
    struct hca_facts *hca = APPEND(node->hcas, node->hca_count);
    int card = device->index - device->function->number;

    schema_init(&hca_facts_schema, hca);
    hca->name = xstrdup(device->function->hca);
    hca->node_guid = xasprintf("a088:c203:00%02x:%04x", device->index, device->node + 1);
    hca->system_guid = xasprintf("a088:c203:00%02x:%04x", card, device->node + 1);
    hca->firmware = xstrdup(device->model->firmware);
    hca->board = xstrdup(device->model->board);
    hca->serial = xasprintf("TW%08d%02d", device->node, card);
    hca->part_number = xstrdup(device->model->part_number);
    hca->driver = xstrdup("mlx5_core");
    hca->pci = pci_of(device);
    hca->pci_vendor = PCI_VENDOR_MELLANOX;
    hca->pci_device = device->model->pci_device;
    hca->numa = device->function->bus >= 0x80;
    add_pcie(device, hca);
    hca->aer_correctable = hca->aer_uncorrectable = 0;
    hca->verbs_device = xasprintf("uverbs%d", device->index);
    hca->gpu = xasprintf("0000:%02x:00.0", device->function->switch_bus - 1);
    add_port(device, hca);
}

static void add_netdev(const struct device *device, struct node_facts *node)
{
    struct netdev_facts *netdev = APPEND(node->netdevs, node->netdev_count);
    char *address;

    schema_init(&netdev_facts_schema, netdev);
    netdev->name = netdev_of(device);
    netdev->rdma = netdev->enabled = true;
    netdev->kind = NETDEV_ROCE;
    netdev->hca = xstrdup(device->function->hca);
    netdev->port = 1;
    netdev->mac = xasprintf("a0:88:c2:%02x:%02x:%02x", device->index, (device->node + 1) / 256,
                            (device->node + 1) % 256);
    netdev->mtu = MACHINE_MTU;
    if (!device->cabled)
        return;
    netdev->up = true;
    netdev->gbps = netdev->link_gbps = device->model->gbps;
    netdev->default_route = !device->is_rail;
    netdev->sysctl = (struct arp_facts){.arp_ignore = 1, .arp_announce = 2};
    address = machine_address(device->node, device->function->rail);
    strings_addf(&netdev->addresses, "%s/16", address);
    if (netdev->default_route)
        strings_add(&netdev->routes, "0.0.0.0/0");
    strings_addf(&netdev->routes, "10.%d.0.0/16", network_of(device->function->rail));
    free(address);
}

static void add_loopback(struct node_facts *node)
{
    struct netdev_facts *netdev = APPEND(node->netdevs, node->netdev_count);

    schema_init(&netdev_facts_schema, netdev);
    netdev->name = xstrdup("lo");
    netdev->mac = xstrdup("00:00:00:00:00:00");
    netdev->mtu = 65536;
    netdev->enabled = netdev->up = true;
    strings_add(&netdev->addresses, "127.0.0.1/8");
}

static void add_gpu(const struct hca_facts *hca, struct node_facts *node)
{
    struct gpu_facts *gpu = APPEND(node->gpus, node->gpu_count);

    schema_init(&gpu_facts_schema, gpu);
    gpu->pci = xstrdup(hca->gpu);
    gpu->numa = hca->numa;
    gpu->hca = xstrdup(hca->name);
    gpu->acs = ACS_OFF;
}

static void add_image(struct image_facts *image)
{
    static const char *const settings[][2] = {
        {"kernel.numa_balancing", "0"},
        {"net.core.rmem_max", "4194304"},
        {"net.core.wmem_max", "4194304"},
        {"net.ipv4.tcp_congestion_control", "cubic"},
        {"net.ipv4.tcp_ecn", "2"},
        {"net.ipv4.tcp_moderate_rcvbuf", "1"},
        {"net.ipv4.tcp_mtu_probing", "0"},
        {"net.ipv4.tcp_rmem", "4096 131072 6291456"},
        {"net.ipv4.tcp_sack", "1"},
        {"net.ipv4.tcp_slow_start_after_idle", "1"},
        {"net.ipv4.tcp_timestamps", "1"},
        {"net.ipv4.tcp_window_scaling", "1"},
        {"net.ipv4.tcp_wmem", "4096 16384 4194304"},
        {"vm.zone_reclaim_mode", "0"},
    };

    image->os = xstrdup("Ubuntu 22.04.5 LTS");
    image->command_line = xstrdup("BOOT_IMAGE=... root=... ro console=... iommu=off pci=realloc");
    image->rdma_core = xstrdup("54.0");
    image->drivers = json_pack("{ss, ss, ss}", "mlx5_core", "24.10-1.1.4", "mlx5_ib", "loaded",
                               "nvidia", "550.127.08");
    image->settings = json_object();
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        json_object_set_new(image->settings, settings[i][0], json_string(settings[i][1]));
}

void machine_facts(const struct cluster *cluster, int node, struct node_facts *out)
{
    out->hostname = machine_name(cluster, node);
    out->boot_id = xasprintf("%08x-3dec-44b4-aab1-4cc3bc598fd1", node);
    out->kernel = xstrdup("5.15.0-130-generic");
    out->machine = xstrdup("x86_64");
    out->ofed = xstrdup(OFED);
    out->serial = xasprintf("MODEL%05d", node);
    out->guest = is_guest(cluster);
    out->product =
        xstrdup(cluster->nodes[node].a100 ? "PowerEdge XE9680 A100" : "PowerEdge XE9680");
    out->memlock_bytes = INT64_MAX;
    out->may_lock_any = true;
    out->gpudirect.iommu = IOMMU_OFF;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        struct device device = device_at(cluster, node, i);

        add_hca(&device, out);
        add_netdev(&device, out);
        if (device.is_rail)
            add_gpu(&out->hcas[i], out);
    }
    add_loopback(out);
    add_image(&out->image);
}

static struct tool_result *add_tool(struct tool_results *out, const char *name, const char *folder)
{
    struct tool_result *result = APPEND(out->tools, out->tool_count);

    schema_init(&tool_result_schema, result);
    result->name = xstrdup(name);
    result->program = folder ? xasprintf("%s/%s", folder, name) : NULL;
    return result;
}

/* `values` holds names and values in turn, and ends with NULL. The first three are the detail. */
static void add_values(struct tool_result *result, const char *const *values)
{
    struct buffer detail = {0};

    for (; *values; values += 2) {
        if (result->value_count < 3)
            buffer_printf(&detail, "%s%s %s", detail.length ? "; " : "", values[0], values[1]);
        *APPEND(result->values, result->value_count) =
            (struct tool_value){xstrdup(values[0]), xstrdup(values[1])};
    }
    result->detail = buffer_take(&detail);
}

static void add_queries(const struct device *device, struct tool_results *out)
{
    const struct card_model *model = device->model;
    char *rate = device->cabled ? xasprintf("%d Gb/sec (4X %s)", model->gbps, model->signalling)
                                : xstrdup("40 Gb/sec (4X QDR)");
    const struct {
        const char *tool;
        bool by_pci;
        const char *values[9];
    } queries[] = {
        {"mlxconfig",
         true,
         {"device_type", model->device_type, "part_number", model->part_number, "link_type_p1",
          "ETH(2)"}},
        {"mlxfwmanager",
         true,
         {"device_type", model->device_type, "part_number", model->part_number, "psid",
          model->board, "firmware", model->firmware}},
        {"flint",
         true,
         {"image_type", "FS4", "firmware", model->firmware, "product_version", model->firmware,
          "psid", model->board}},
        {"mlxfwreset",
         true,
         {"pci_reset", "Supported (default)", "tool_owns_reset", "Supported (default)"}},
        {"ibstatus",
         false,
         {"state", device->cabled ? "4: ACTIVE" : "1: DOWN", "rate", rate, "link_layer",
          "Ethernet"}},
        {"ibv_devinfo",
         false,
         {"transport", "InfiniBand", "firmware", model->firmware, "state",
          device->cabled ? "PORT_ACTIVE" : "PORT_DOWN", "active_mtu", "4096"}},
    };

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct tool_result *result = add_tool(out, queries[i].tool, "/usr/bin");

        result->device = queries[i].by_pci ? pci_of(device) : xstrdup(device->function->hca);
        result->hca = xstrdup(device->function->hca);
        add_values(result, queries[i].values);
    }
    free(rate);
}

void machine_tools(const struct cluster *cluster, int node, struct tool_results *out)
{
    struct tool_result *result = add_tool(out, "mst", "/usr/bin");

    result->detail = xasprintf("functions with an RDMA device: %zu", COUNT_OF(functions));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        struct device device = device_at(cluster, node, i);

        result = out->tools;
        *APPEND(result->values, result->value_count) =
            (struct tool_value){pci_of(&device), xstrdup(functions[i].hca)};
        add_queries(&device, out);
    }
    result = add_tool(out, TOOL_MLXLINK, NULL);
    result->status = TOOL_SKIPPED;
    result->reason = TOOL_NOT_INSTALLED;
    result->detail = xstrdup("not installed; it comes with NVIDIA's MFT or mstflint");
    add_values(add_tool(out, "ofed_info", "/usr/bin"), (const char *[]){"ofed", OFED, NULL});
}
