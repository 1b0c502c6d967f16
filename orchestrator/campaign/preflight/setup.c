#include "campaign/preflight/setup.h"

#include <inttypes.h>
#include <stdlib.h>

#include "campaign/preflight/expect.h"
#include "common/address.h"
#include "common/number_text.h"
#include "common/statistics.h"
#include "protocol/provision.h"

#define ROUNDING 0.99 /* of a figure that has been through a report */

enum {
    PREFIX_BITS_MAX = 128
};

static struct finding *unmet(struct preflight *p, size_t node, const char *message)
{
    return finding_make(p->arena, FINDING_MISMATCH, SEVERITY_FAULT, node, NULL, "%s", message);
}

static const struct netdev_facts *netdev_of(const struct fleet_node *node,
                                            const struct fleet_port *port)
{
    const struct strings *names = &port->facts->netdevs;

    return names->count ? netdev_find(&node->report->facts, names->items[0]) : NULL;
}

static double own_mtu(const struct fleet_node *node, const struct fleet_port *port)
{
    return netdev_of(node, port) ? netdev_of(node, port)->mtu : 0;
}

static double own_pcie_gbps(const struct fleet_node *node, const struct fleet_port *port)
{
    (void)node;
    return port->card->pcie_gbps;
}

static double earlier_mtu(const struct baseline_rail *rail)
{
    return rail->mtu;
}

static double earlier_pcie_gbps(const struct baseline_rail *rail)
{
    return rail->pcie_gbps;
}

/* Something of which each rail must have at least so much. */
struct measure {
    double (*own)(const struct fleet_node *node, const struct fleet_port *port);
    double (*earlier)(const struct baseline_rail *rail);
    const char *name, *unit, *advice;
    enum cause cause;
};

static const struct measure mtu = {own_mtu,  earlier_mtu, "MTU", "", "give its interfaces that MTU",
                                   CAUSE_MTU};
static const struct measure pcie = {own_pcie_gbps,
                                    earlier_pcie_gbps,
                                    "PCIe path to the host",
                                    " Gb/s",
                                    "compare the links in lspci -vv with the earlier machines'",
                                    CAUSE_PCIE};

struct reading {
    double value; /* first, so that it sorts as a double */
    const struct fleet_port *port;
};

/* The lowest first. The caller frees them. */
static struct reading *read_rails(struct preflight *p, size_t node, const struct measure *measure,
                                  bool asked, size_t *count)
{
    const struct fleet_node *own = &p->fleet->nodes[node];
    struct reading *readings = NULL;

    for (const struct fleet_port *port = own->ports; port < END_OF(own->ports, own->port_count);
         port++) {
        double value = preflight_is_ready(p, node, port) ? measure->own(own, port) : -1;

        if (value > 0)
            *APPEND(readings, *count) = (struct reading){value, port};
        else if (asked && preflight_is_ready(p, node, port))
            preflight_leave_unreadable(p, node);
    }
    array_sort(readings, *count, sizeof *readings, statistics_compare);
    return readings;
}

/* Names may differ from the baseline's, so the values are compared in order, the lowest with the
 * lowest. */
static void judge_rails(struct preflight *p, size_t node, const struct measure *measure,
                        double asked)
{
    const struct baseline *baseline = &p->settings->baseline;
    size_t count = 0, had = 0;
    struct reading *own = read_rails(p, node, measure, asked > 0, &count);
    double *earlier = NULL, found = 0, wanted = 0;
    struct strings *labels = arena_list(p->arena);
    struct finding *finding;

    for (size_t i = 0; i < baseline->rail_count; i++)
        if (measure->earlier(&baseline->rails[i]) > 0)
            *APPEND(earlier, had) = measure->earlier(&baseline->rails[i]);
    array_sort(earlier, had, sizeof *earlier, statistics_compare);
    for (size_t i = 0, extra = count > had ? count - had : 0; i < count; i++) {
        double least = asked > 0 ? asked : i >= extra ? earlier[i - extra] : 0;

        if (own[i].value >= least * (measure == &pcie ? ROUNDING : 1))
            continue;
        strings_add(labels, own[i].port->label);
        found = own[i].value;
        wanted = least;
    }
    free(earlier);
    free(own);
    if (!labels->count)
        return;
    finding = unmet(p, node,
                    arena_text(p->arena, "%s is %.0f%s, not %.0f", measure->name, found,
                               measure->unit, wanted));
    finding->cause = measure->cause;
    strings_addf(&finding->evidence, "it is lower on %s", arena_fold(p->arena, labels));
    preflight_name_ports(p, finding, labels);
    expect_file(p, finding, measure == &mtu ? "mtu" : "pcie", asked > 0, measure->advice);
}

/* Whether the interface has no address, or one of a prefix length for which `had` holds. */
static bool has_prefix(const struct netdev_facts *netdev, const bool had[PREFIX_BITS_MAX + 1])
{
    struct prefix prefix;

    for (size_t i = 0; i < netdev->addresses.count; i++)
        if (prefix_parse(netdev->addresses.items[i], &prefix) && had[prefix.bits])
            return true;
    return !netdev->addresses.count;
}

static void judge_prefix(struct preflight *p, size_t node, const struct netdev_facts *netdev,
                         const bool had[PREFIX_BITS_MAX + 1], int bits, struct finding **finding)
{
    const struct fleet_node *own = &p->fleet->nodes[node];

    if (!netdev || !bits || has_prefix(netdev, had))
        return;
    if (!*finding)
        *finding = unmet(p, node, "has addresses of another prefix length");
    if (fleet_port_under(own, netdev) && fleet_port_under(own, netdev)->rail != NONE)
        finding_add_part(*finding, node, (size_t)(fleet_port_under(own, netdev) - own->ports));
    strings_addf(&(*finding)->evidence, "%s has %s, not a /%d", netdev->name,
                 netdev->addresses.items[0], bits);
}

static const struct netdev_facts *primary_of(const struct node_facts *facts)
{
    return netdev_with_default_route(facts->netdevs, facts->netdev_count);
}

static int mark_prefix(bool had[PREFIX_BITS_MAX + 1], int bits, int earlier)
{
    if (bits <= 0 || bits > PREFIX_BITS_MAX)
        return earlier;
    had[bits] = true;
    return bits;
}

static void judge_prefixes(struct preflight *p, size_t node)
{
    const struct baseline *baseline = &p->settings->baseline;
    const struct fleet_node *own = &p->fleet->nodes[node];
    bool on_rails[PREFIX_BITS_MAX + 1] = {false}, on_primary[PREFIX_BITS_MAX + 1] = {false};
    struct finding *finding = NULL;
    int bits = 0;

    for (size_t i = 0; i < baseline->rail_count; i++)
        bits = mark_prefix(on_rails, baseline->rails[i].prefix_bits, bits);
    for (size_t i = 0; i < own->port_count; i++)
        if (preflight_is_ready(p, node, &own->ports[i]))
            judge_prefix(p, node, netdev_of(own, &own->ports[i]), on_rails, bits, &finding);
    bits = mark_prefix(on_primary, baseline->primary.prefix_bits, 0);
    judge_prefix(p, node, primary_of(&own->report->facts), on_primary, bits, &finding);
    if (finding)
        expect_file(p, finding, "prefix", false, "check what configures those interfaces");
}

static void judge_primary_mtu(struct preflight *p, size_t node)
{
    const struct netdev_facts *netdev = primary_of(&p->fleet->nodes[node].report->facts);
    int wanted = p->settings->baseline.primary.mtu;
    struct finding *finding;

    if (!netdev || netdev->mtu <= 0 || netdev->mtu >= wanted)
        return;
    finding = unmet(
        p, node,
        arena_text(p->arena, "MTU of the primary network is %d, not %d", netdev->mtu, wanted));
    finding->cause = CAUSE_MTU;
    expect_file(p, finding, "primary-mtu", false,
                "give the interface of the default route that MTU");
}

static void judge_kernel(struct preflight *p, size_t node)
{
    const char *own = p->fleet->nodes[node].report->facts.kernel,
               *asked = p->settings->expect.kernel;

    if (asked && !own)
        preflight_leave_unreadable(p, node);
    else if (asked && !expect_is_version(own, asked))
        expect_file(p, unmet(p, node, arena_text(p->arena, "kernel is %s, not %s", own, asked)),
                    "kernel", true, "boot that kernel, or accept this one with --expect kernel=");
}

static void judge_gpus(struct preflight *p, size_t node)
{
    size_t own = p->fleet->nodes[node].report->facts.gpu_count;
    int asked = p->settings->expect.gpus, wanted = asked > 0 ? asked : p->settings->baseline.gpus;

    if (wanted > 0 && own < (size_t)wanted)
        expect_file(p,
                    unmet(p, node,
                          arena_text(p->arena, "has %s, not %d", counted(own, "GPU").text, wanted)),
                    "gpus", asked > 0, "look for the others in lspci and dmesg");
}

void setup_judge(struct preflight *p, size_t node)
{
    const struct settings *settings = p->settings;

    if (p->fleet->roster->nodes[node].partner)
        return;
    if (settings->expect.mtu > 0 || settings->baseline.rail_count)
        judge_rails(p, node, &mtu, settings->expect.mtu);
    if (settings->baseline.rail_count) {
        judge_rails(p, node, &pcie, 0);
        judge_prefixes(p, node);
        judge_primary_mtu(p, node);
    }
    judge_kernel(p, node);
    judge_gpus(p, node);
}
