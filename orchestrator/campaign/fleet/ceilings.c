#include "campaign/fleet/ceilings.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/fleet/functions.h"
#include "common/number_text.h"

#define FLOOR_SHARE 0.6

enum {
    PAYLOAD_BYTES_MAX = 4096,
    PAYLOAD_BYTES_MIN = 256,
    ROCE_MTU_HEADER_BYTES = 96, /* what the kernel keeps of an interface's MTU for headers */
    /* What goes on the wire with each packet's payload. */
    ROCE_OVERHEAD_BYTES = 82,       /* preamble, gap, Ethernet, IPv4, UDP, BTH, ICRC and FCS */
    INFINIBAND_OVERHEAD_BYTES = 42, /* LRH, BTH, both CRCs, delimiters and flow control */
};

/* Up to FDR, InfiniBand's rates are of the signal; from EDR on, of the data. */
static double coding_share(const struct port_facts *port)
{
    static const char *const eight_in_ten[] = {"SDR", "DDR", "QDR", NULL};

    if (port->signalling && names_find(eight_in_ten, port->signalling) >= 0)
        return 8.0 / 10;
    return text_equal(port->signalling, "FDR") ? 64.0 / 66 : 1;
}

int ceiling_packet_bytes(const struct node_facts *node, const struct port_facts *port)
{
    const struct netdev_facts *netdev = NULL;
    int bytes = PAYLOAD_BYTES_MAX;

    if (port->link_layer == LINK_ETHERNET && port->netdevs.count)
        netdev = netdev_find(node, port->netdevs.items[0]);
    while (netdev && netdev->mtu > 0 && bytes > PAYLOAD_BYTES_MIN &&
           bytes + ROCE_MTU_HEADER_BYTES > netdev->mtu)
        bytes /= 2;
    return bytes;
}

static double line_gbps(const struct node_facts *node, const struct port_facts *port)
{
    double payload = ceiling_packet_bytes(node, port);
    int overhead =
        port->link_layer == LINK_ETHERNET ? ROCE_OVERHEAD_BYTES : INFINIBAND_OVERHEAD_BYTES;

    return port->gbps > 0 ? port->gbps * coding_share(port) * payload / (payload + overhead) : NAN;
}

/* Where the slot cannot be seen, it may be one generation older than the card, and no more. */
static double best_gts(const struct pcie_link_facts *link)
{
    return link->bridge ? link->max_gts : fmax(link->gts, link->max_gts / 2);
}

static bool is_loadable(const struct fleet_port *port)
{
    return port->rail != NONE && port_is_active(port->facts) && port->line_gbps > 0;
}

/* Data for a GPU need not go up to the host's memory, so only the card's own link is sure. */
static size_t count_links(const struct fleet *fleet, const struct fleet_port *port)
{
    size_t count = port->card->pcie_path_count;

    return fleet->settings->memory == MEMORY_GPU && count > 1 ? 1 : count;
}

bool ceiling_crosses(const struct fleet *fleet, const struct fleet_port *port, const char *link)
{
    for (size_t i = 0; is_loadable(port) && i < count_links(fleet, port); i++)
        if (text_equal(port->card->pcie_path[i].name, link))
            return true;
    return false;
}

static void add_limit(const struct fleet_node *node, struct fleet_port *port,
                      struct shared_limit limit)
{
    double gbps = 0;

    for (size_t i = 0; i < limit.port_count; i++)
        gbps += node->ports[limit.ports[i]].line_gbps;
    if (gbps > limit.gbps)
        *APPEND(port->limits, port->limit_count) = limit;
    else
        free(limit.ports);
}

static void find_limits(const struct fleet *fleet, const struct fleet_node *node,
                        struct fleet_port *port)
{
    struct shared_limit cable = {port->line_gbps};

    for (size_t i = 0; i < node->port_count; i++)
        if (&node->ports[i] == port ||
            (is_loadable(&node->ports[i]) && functions_share_port(node, port, &node->ports[i])))
            *APPEND(cable.ports, cable.port_count) = i;
    add_limit(node, port, cable);
    for (size_t step = 0; step < count_links(fleet, port); step++) {
        const struct pcie_link_facts *link = &port->card->pcie_path[step];
        struct shared_limit limit = {pcie_data_gbps(best_gts(link), link->max_width), link};

        for (size_t i = 0; i < node->port_count; i++)
            if (ceiling_crosses(fleet, &node->ports[i], link->name))
                *APPEND(limit.ports, limit.port_count) = i;
        add_limit(node, port, limit);
    }
}

void ceilings_find(struct fleet *fleet)
{
    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++) {
        for (size_t i = 0; i < node->port_count; i++)
            node->ports[i].line_gbps = line_gbps(&node->report->facts, node->ports[i].facts);
        for (size_t i = 0; i < node->port_count; i++)
            if (is_loadable(&node->ports[i]))
                find_limits(fleet, node, &node->ports[i]);
    }
}

/* The ports that load a limit together. */
struct sharers {
    int count;
    double gbps;
    int slower_count; /* than the port at issue */
    double slower_gbps;
};

static struct sharers sharers_of(const struct fleet_node *node, const struct fleet_port *port,
                                 const struct shared_limit *limit, struct rail_set load)
{
    struct sharers sharers = {0};

    for (size_t i = 0; i < limit->port_count; i++) {
        const struct fleet_port *other = &node->ports[limit->ports[i]];
        bool slower = other->line_gbps < port->line_gbps;

        if (other != port && !rail_set_has(&load, other->rail))
            continue;
        sharers.count++;
        sharers.gbps += other->line_gbps;
        sharers.slower_count += slower;
        sharers.slower_gbps += slower ? other->line_gbps : 0;
    }
    return sharers;
}

/* Hardware may share a limit by the ports' rates, or evenly up to each rate. The lesser counts. */
static double share_gbps(const struct fleet_node *node, const struct fleet_port *port,
                         const struct shared_limit *limit, struct rail_set load)
{
    struct sharers all = sharers_of(node, port, limit, load);
    double even = fmax(limit->gbps / all.count,
                       (limit->gbps - all.slower_gbps) / (all.count - all.slower_count));

    return all.gbps > limit->gbps ? fmin(even, limit->gbps * port->line_gbps / all.gbps)
                                  : port->line_gbps;
}

const struct shared_limit *ceiling_limit(const struct fleet_node *node,
                                         const struct fleet_port *port, struct rail_set load)
{
    const struct shared_limit *tightest = NULL;
    double least = port->line_gbps;

    for (size_t i = 0; i < port->limit_count; i++) {
        double gbps = share_gbps(node, port, &port->limits[i], load);

        if (gbps < least) {
            least = gbps;
            tightest = &port->limits[i];
        }
    }
    return tightest;
}

double ceiling_gbps(const struct fleet_node *node, const struct fleet_port *port,
                    struct rail_set load)
{
    const struct shared_limit *limit = ceiling_limit(node, port, load);

    return limit ? share_gbps(node, port, limit, load) : port->line_gbps;
}

char *ceiling_describe(const struct fleet_node *node, const struct fleet_port *port,
                       struct rail_set load)
{
    const struct shared_limit *limit = ceiling_limit(node, port, load);
    int sharers = limit ? sharers_of(node, port, limit, load).count : 1;
    struct buffer words = {0};

    if (isnan(port->line_gbps))
        return NULL;
    if (limit && limit->link)
        buffer_printf(&words, "PCIe link %s (%g GT/s x%d)", limit->link->name,
                      best_gts(limit->link), limit->link->max_width);
    else
        buffer_printf(&words, "port rate of %s Gb/s", figure(port->facts->gbps).text);
    if (sharers > 1)
        buffer_printf(&words, ", shared by %d rails", sharers);
    return buffer_take(&words);
}

double ceiling_floor_gbps(const struct settings *settings, double ceiling_gbps)
{
    if (!isnan(settings->min_gbps))
        return settings->min_gbps;
    return ceiling_gbps * (isnan(settings->min_share) ? FLOOR_SHARE : settings->min_share);
}
