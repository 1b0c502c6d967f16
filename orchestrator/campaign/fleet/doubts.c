#include "campaign/fleet/doubts.h"

#include <stdlib.h>

/* Six holders or fewer all try each other, so any two cards that work are found. */
enum {
    ROUNDS = 5,
    HOLDERS_TRIED = 32,
};

static void drop_rail(struct fleet *fleet, size_t rail)
{
    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++)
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

/* Nodes that have the rail, from all over the fleet and two neighbours at a time. Returns how many.
 */
static size_t list_holders(const struct fleet *fleet, size_t rail, size_t out[HOLDERS_TRIED])
{
    size_t *all = xcalloc(fleet->node_count, sizeof *all), total = 0, count;

    for (size_t i = 0; i < fleet->node_count; i++)
        if (can_try(fleet, fleet->order[i], rail))
            all[total++] = fleet->order[i];
    count = total < HOLDERS_TRIED ? total : HOLDERS_TRIED;
    for (size_t i = 0; i < count; i++)
        out[i] = all[(i - i % 2) * total / count + i % 2];
    free(all);
    return count;
}

static bool is_open(const struct doubts *doubts, const struct fleet *fleet, size_t rail)
{
    return fleet->rails[rail].doubt != DOUBT_NONE && !doubts->of_rail[rail].settled;
}

/* A round robin among an even number of seats, in which neighbours meet first. */
static size_t seat_of(size_t seats, size_t round, size_t place)
{
    size_t turned = place == seats - 1 ? place : (place + round) % (seats - 1);

    return turned < seats / 2 ? 2 * turned : 2 * (seats - 1 - turned) + 1;
}

/* The other rails that are at the same step go along. */
static void add_probe(struct doubts *doubts, const struct fleet *fleet, size_t rail,
                      struct probe probe, struct probes *out)
{
    const struct doubt *doubt = &doubts->of_rail[rail];

    for (size_t other = rail; other < fleet->rail_count; other++)
        if (is_open(doubts, fleet, other) && doubts->of_rail[other].by_ping == doubt->by_ping &&
            doubts->of_rail[other].round == doubt->round && can_try(fleet, probe.nodes[0], other) &&
            can_try(fleet, probe.nodes[1], other))
            probe_add_lane(&probe, fleet_port_on(&fleet->nodes[probe.nodes[0]], other),
                           fleet_port_on(&fleet->nodes[probe.nodes[1]], other));
    probes_add(out, probe);
}

/* No probe of this check has met. */
static void end_rounds(struct doubt *doubt, struct fleet *fleet, size_t rail)
{
    bool slower = fleet->rails[rail].doubt == DOUBT_SLOWER;

    if (doubt->failed && !slower)
        drop_rail(fleet, rail);
    *doubt =
        (struct doubt){.by_ping = true, .settled = doubt->by_ping || !doubt->failed || !slower};
}

static void plan_rail(struct doubts *doubts, struct fleet *fleet, size_t rail, struct probes *out)
{
    struct doubt *doubt = &doubts->of_rail[rail];
    size_t holders[HOLDERS_TRIED], count = list_holders(fleet, rail, holders),
                                   seats = count + count % 2;

    if (doubt->round >= ROUNDS || doubt->round + 1 >= seats) {
        end_rounds(doubt, fleet, rail);
        return;
    }
    for (size_t place = 0; place < seats / 2; place++) {
        size_t a = seat_of(seats, doubt->round, place),
               b = seat_of(seats, doubt->round, seats - 1 - place);

        if (a < count && b < count &&
            fleet->nodes[holders[a]].fabric == fleet->nodes[holders[b]].fabric)
            add_probe(
                doubts, fleet, rail,
                (struct probe){{holders[a], holders[b]}, doubt->by_ping ? CHECK_PING : CHECK_RDMA},
                out);
    }
    doubt->round += !out->count;
}

void doubts_start(struct doubts *doubts, const struct fleet *fleet)
{
    *doubts = (struct doubts){0};
    for (const struct fleet_node *node = fleet->nodes;
         node < END_OF(fleet->nodes, fleet->node_count); node++)
        for (const struct fleet_port *port = node->ports;
             port < END_OF(node->ports, node->port_count); port++)
            if (port->rail != NONE && (port->owed || port->judged_before))
                doubts->of_rail[port->rail].settled = true;
}

void doubts_plan(struct doubts *doubts, struct fleet *fleet, struct probes *out)
{
    for (size_t rail = 0; rail < fleet->rail_count; rail++)
        while (!out->count && is_open(doubts, fleet, rail))
            plan_rail(doubts, fleet, rail, out);
}

void doubts_take(struct doubts *doubts, struct fleet *fleet, const struct probes *probes)
{
    bool tried[RAILS_MAX] = {false};

    for (const struct probe *probe = probes->items; probe < END_OF(probes->items, probes->count);
         probe++) {
        for (const struct probe_lane *lane = probe->lanes;
             lane < END_OF(probe->lanes, probe->lane_count); lane++) {
            size_t rail = lane->ports[0]->rail;
            struct doubt *doubt = &doubts->of_rail[rail];

            doubt->round += !tried[rail];
            tried[rail] = true;
            doubt->failed |= probe->answered && !lane->met;
            if (lane->met && doubt->by_ping && !doubt->settled)
                drop_rail(fleet, rail);
            doubt->settled |= lane->met;
        }
    }
}
