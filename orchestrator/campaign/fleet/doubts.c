#include "campaign/fleet/doubts.h"

enum {
    TRIES = 3, /* with other nodes each time, as one may have a dead card */
    HOLDERS_TRIED = 2 * TRIES,
};

static void drop_rail(struct fleet *fleet, size_t rail)
{
    for (struct fleet_node *node = fleet->nodes; node < fleet->nodes + fleet->node_count; node++)
        for (size_t i = 0; i < node->port_count; i++)
            if (node->ports[i].rail == rail && node->ports[i].role == ROLE_RAIL)
                node->ports[i].role = ROLE_NO_RDMA;
}

static bool can_try(const struct fleet *fleet, size_t node, size_t rail)
{
    const struct fleet_port *port = fleet_port_on(&fleet->nodes[node], rail);

    return probe_may_use_node(fleet, node) && probe_may_use_port(port) && port_is_chosen(port) &&
           (fleet->rails[rail].doubt == DOUBT_UNADDRESSED || fleet_port_is_addressed(fleet, port));
}

/* Some nodes of one fabric that have the rail. Returns how many. */
static size_t list_holders(const struct fleet *fleet, size_t rail, size_t out[HOLDERS_TRIED])
{
    size_t count = 0;

    for (size_t i = 0; i < fleet->node_count && count < HOLDERS_TRIED; i++) {
        size_t node = fleet->order[i];

        if (!can_try(fleet, node, rail))
            continue;
        if (count && fleet->nodes[node].fabric != fleet->nodes[out[0]].fabric) {
            if (count > 1)
                break;
            count = 0;
        }
        out[count++] = node;
    }
    return count;
}

static bool is_open(const struct doubts *doubts, const struct fleet *fleet, size_t rail)
{
    return fleet->rails[rail].doubt != DOUBT_NONE && !doubts->of_rail[rail].settled;
}

static bool wants_ping(const struct doubt *doubt)
{
    return doubt->tries[0] >= TRIES;
}

/* The other rails that are at the same step go along. */
static void plan_rail(struct doubts *doubts, const struct fleet *fleet, size_t rail,
                      struct probes *out)
{
    struct doubt *doubt = &doubts->of_rail[rail];
    size_t holders[HOLDERS_TRIED], count = list_holders(fleet, rail, holders);
    bool ping = wants_ping(doubt);
    size_t turn = doubt->tries[ping];
    struct probe probe = {.check = ping ? CHECK_PING : CHECK_RDMA};

    doubt->settled = count < 2 || turn >= TRIES;
    if (doubt->settled)
        return;
    for (size_t side = 0; side < 2; side++)
        probe.nodes[side] = holders[(2 * turn + side) % count];
    for (size_t other = rail; other < fleet->rail_count; other++) {
        if (!is_open(doubts, fleet, other) || wants_ping(&doubts->of_rail[other]) != ping ||
            !can_try(fleet, probe.nodes[0], other) || !can_try(fleet, probe.nodes[1], other))
            continue;
        doubts->of_rail[other].tries[ping]++;
        probe_add_lane(&probe, fleet_port_on(&fleet->nodes[probe.nodes[0]], other),
                       fleet_port_on(&fleet->nodes[probe.nodes[1]], other));
    }
    probes_add(out, probe);
}

void doubts_plan(struct doubts *doubts, const struct fleet *fleet, struct probes *out)
{
    for (size_t rail = 0; rail < fleet->rail_count && !out->count; rail++)
        if (is_open(doubts, fleet, rail))
            plan_rail(doubts, fleet, rail, out);
}

static void take_lane(struct doubts *doubts, struct fleet *fleet, const struct probe *probe,
                      const struct probe_lane *lane)
{
    size_t rail = lane->ports[0]->rail;
    struct doubt *doubt = &doubts->of_rail[rail];
    bool rdma = probe->check == CHECK_RDMA;

    doubt->failed |= rdma && probe->answered && !lane->met;
    doubt->settled = lane->met || (wants_ping(doubt) &&
                                   (!doubt->failed || fleet->rails[rail].doubt != DOUBT_SLOWER));
    if (doubt->settled && doubt->failed && !(rdma && lane->met))
        drop_rail(fleet, rail);
}

void doubts_take(struct doubts *doubts, struct fleet *fleet, const struct probes *probes)
{
    for (const struct probe *probe = probes->items; probe < probes->items + probes->count; probe++)
        for (size_t i = 0; i < probe->lane_count; i++)
            take_lane(doubts, fleet, probe, &probe->lanes[i]);
}
