#include "tests/unit/discover/tree.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *tree_root;
struct node_facts node;
static struct host host;

/* Declares `path`, the place that the variable arguments name, and makes the folders above it. */
#define PATH_FROM(format)                                                                          \
    char path[PATH_MAX];                                                                           \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    prepare_path(path, format, args);                                                              \
    va_end(args)

PRINTF_LIKE(2, 0) static void prepare_path(char path[PATH_MAX], const char *format, va_list args)
{
    size_t start = (size_t)snprintf(path, PATH_MAX, "%s/", tree_root);

    vsnprintf(path + start, PATH_MAX - start, format, args);
    for (char *slash = path + start; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static int remove_all(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int tree_setup(void **state)
{
    (void)state;
    tree_root = xstrdup("/tmp/railcheck-sysfs-XXXXXX");
    host = (struct host){.memlock_bytes = UNKNOWN};
    return mkdtemp(tree_root) ? 0 : -1;
}

int tree_teardown(void **state)
{
    int status = remove_all(tree_root);

    (void)state;
    free(tree_root);
    host_free(&host);
    schema_free(&node_facts_schema, &node);
    return status;
}

void tree_file(const char *content, const char *format, ...)
{
    PATH_FROM(format);
    FILE *file = fopen(path, "w");

    assert_non_null(file);
    fprintf(file, "%s\n", content);
    assert_int_equal(fclose(file), 0);
}

void tree_folder(const char *format, ...)
{
    PATH_FROM(format);
    assert_int_equal(mkdir(path, 0755), 0);
}

void tree_link(const char *target, const char *format, ...)
{
    PATH_FROM(format);
    char *absolute = xasprintf("%s/%s", tree_root, target);

    assert_int_equal(symlink(absolute, path), 0);
    free(absolute);
}

void tree_remove(const char *format, ...)
{
    PATH_FROM(format);
    assert_int_equal(remove_all(path), 0);
}

void tree_unreadable(const char *format, ...)
{
    PATH_FROM(format);
    unlink(path);
    assert_int_equal(mkdir(path, 0755), 0);
}

static void write_attribute(const char *pci, const char *name, const char *format, int number)
{
    char text[16];

    snprintf(text, sizeof text, format, number);
    tree_file(text, "bus/pci/devices/%s/%s", pci, name);
}

void tree_function(const char *pci, struct function_spec spec)
{
    char *place = xasprintf("devices/%s/%s", spec.bridges ? spec.bridges : "pci0000:00", pci);

    tree_folder("%s", place);
    tree_link(place, "bus/pci/devices/%s", pci);
    write_attribute(pci, "vendor", "0x%04x", spec.vendor);
    write_attribute(pci, "device", "0x%04x", spec.device);
    write_attribute(pci, "class", "0x%06x", spec.class);
    write_attribute(pci, "numa_node", "%d", spec.numa);
    free(place);
}

static void add_class_device(const char *class, const char *name, const char *pci)
{
    char *parent = pci ? xasprintf("bus/pci/devices/%s", pci) : xstrdup("devices/virtual");
    char *place = xasprintf("%s/%s/%s", parent, class, name);

    tree_folder("%s", place);
    tree_link(place, "class/%s/%s", class, name);
    if (pci)
        tree_link(parent, "%s/device", place);
    free(place);
    free(parent);
}

void tree_hca(const char *name, const char *pci)
{
    add_class_device("infiniband", name, pci);
    tree_file("1: CA", "class/infiniband/%s/node_type", name);
}

void tree_port(const char *hca, int port, const char *link_layer)
{
    tree_file("4: ACTIVE", "class/infiniband/%s/ports/%d/state", hca, port);
    tree_file("5: LinkUp", "class/infiniband/%s/ports/%d/phys_state", hca, port);
    tree_file("200 Gb/sec (4X HDR)", "class/infiniband/%s/ports/%d/rate", hca, port);
    tree_file(link_layer, "class/infiniband/%s/ports/%d/link_layer", hca, port);
}

void tree_infiniband_port(const char *hca, int port, const char *guid)
{
    char *gid = xasprintf("fe80:0000:0000:0000:%s", guid);

    tree_port(hca, port, "InfiniBand");
    tree_gid(hca, port, 0, gid, "IB/RoCE v1", NULL);
    tree_gid(hca, port, 1, "fe80::", NULL, NULL);
    free(gid);
}

static struct in6_addr parse_address(const char *text)
{
    char *ipv6 = xasprintf("%s%s", strchr(text, ':') ? "" : "::ffff:", text);
    struct in6_addr address;

    assert_int_equal(inet_pton(AF_INET6, ipv6, &address), 1);
    free(ipv6);
    return address;
}

static void write_gid_attribute(const char *port, const char *name, int index, const char *value)
{
    if (value)
        tree_file(value, "%s/gid_attrs/%s/%d", port, name, index);
    else
        tree_unreadable("%s/gid_attrs/%s/%d", port, name, index);
}

void tree_gid(const char *hca, int port, int index, const char *address, const char *type,
              const char *netdev)
{
    char *folder = xasprintf("class/infiniband/%s/ports/%d", hca, port);
    struct in6_addr gid = parse_address(address ? address : "::");
    struct buffer text = {0};

    for (size_t i = 0; i < 8; i++)
        buffer_printf(&text, "%s%04x", i ? ":" : "", ntohs(gid.s6_addr16[i]));
    tree_file(text.data, "%s/gids/%d", folder, index);
    write_gid_attribute(folder, "types", index, type);
    write_gid_attribute(folder, "ndevs", index, netdev);
    buffer_free(&text);
    free(folder);
}

void tree_ethernet(const char *name, const char *pci)
{
    add_class_device("net", name, pci);
    tree_file("1", "class/net/%s/type", name);
    tree_file("0", "class/net/%s/dev_port", name);
    tree_file("up", "class/net/%s/operstate", name);
}

void tree_ipoib(const char *name, const char *pci, const char *guid)
{
    struct buffer address = {0};

    buffer_printf(&address, "00:00:10:49:fe:80:00:00:00:00:00:00");
    for (size_t i = 0; i < 4; i++)
        buffer_printf(&address, ":%.2s:%.2s", guid + 5 * i, guid + 5 * i + 2);
    tree_ethernet(name, pci);
    tree_file("32", "class/net/%s/type", name);
    tree_file(address.data, "class/net/%s/address", name);
    buffer_free(&address);
}

void tree_stack(const char *upper, const char *lower)
{
    char *above = xasprintf("class/net/%s", upper), *below = xasprintf("class/net/%s", lower);

    tree_link(below, "%s/lower_%s", above, lower);
    tree_link(above, "%s/upper_%s", below, upper);
    free(above);
    free(below);
}

void tree_roce_card(const char *hca, const char *pci, const char *netdev)
{
    tree_function(pci, CONNECTX_6);
    tree_hca(hca, pci);
    tree_port(hca, 1, "Ethernet");
    tree_ethernet(netdev, pci);
    tree_gid(hca, 1, 0, "fe80::ba3f:d2ff:fea1:31", "IB/RoCE v1", netdev);
    tree_gid(hca, 1, 1, "fe80::ba3f:d2ff:fea1:31", "RoCE v2", netdev);
}

void tree_address(const char *netdev, const char *address, int prefix_bits)
{
    *APPEND(host.addresses, host.address_count) =
        (struct host_address){xstrdup(netdev), parse_address(address), prefix_bits};
}

void tree_route(const char *netdev, bool ipv6, uint32_t metric)
{
    struct host_route *route = APPEND(host.routes, host.route_count);

    *route = (struct host_route){.ipv6 = ipv6, .metric = metric};
    strings_add(&route->netdevs, netdev);
}

struct host *tree_host(void)
{
    return &host;
}

void tree_discover(void)
{
    schema_free(&node_facts_schema, &node);
    discover_node_on(tree_root, &host, &node);
}

const struct hca_facts *found_hca(const char *name)
{
    for (size_t i = 0; i < node.hca_count; i++)
        if (text_equal(node.hcas[i].name, name))
            return &node.hcas[i];
    fail_msg("no HCA %s", name);
    abort();
}

const struct port_facts *found_port(const char *hca, int port)
{
    const struct hca_facts *found = found_hca(hca);

    for (size_t i = 0; i < found->port_count; i++)
        if (found->ports[i].port == port)
            return &found->ports[i];
    fail_msg("no port %s:%d", hca, port);
    abort();
}

const struct netdev_facts *found_netdev(const char *name)
{
    for (size_t i = 0; i < node.netdev_count; i++)
        if (text_equal(node.netdevs[i].name, name))
            return &node.netdevs[i];
    fail_msg("no interface %s", name);
    abort();
}

void assert_text(const char *text, const char *expected)
{
    assert_string_equal(text ? text : "(null)", expected ? expected : "(null)");
}

void assert_strings(const struct strings *list, const char *expected)
{
    char *joined = strings_join(list, " ");

    assert_string_equal(joined, expected);
    free(joined);
}

void assert_attached(const char *netdev, enum netdev_kind kind, const char *hca, int port)
{
    const struct netdev_facts *found = found_netdev(netdev);

    assert_text(found->hca, hca);
    assert_int_equal(found->port, port);
    assert_int_equal(found->kind, kind);
    assert_int_equal(found->rdma, kind != NETDEV_NONE);
}
