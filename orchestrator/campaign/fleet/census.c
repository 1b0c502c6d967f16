#include "campaign/fleet/census.h"

#include <stdlib.h>

/* A running vote, which ends on the choice of the majority if there is one. */
struct vote {
    size_t lead;
    bool whole; /* the voters have as many ports as most of their kind */
};

size_t *census_usual_counts(const struct fleet *fleet,
                            size_t (*count_of)(const struct fleet_node *node))
{
    size_t *usual = xcalloc(fleet->kind_count, sizeof *usual);
    size_t *lead = xcalloc(fleet->kind_count, sizeof *lead);

    for (const struct fleet_node *node = fleet->nodes;
         node < END_OF(fleet->nodes, fleet->node_count); node++) {
        size_t kind = node->kind, count = count_of(node);

        if (!node->present)
            continue;
        if (!lead[kind] || count == usual[kind]) {
            usual[kind] = count;
            lead[kind]++;
        } else if (--lead[kind] == 0 && count > usual[kind]) {
            usual[kind] = count;
        }
    }
    free(lead);
    return usual;
}

/* The cards of a node that lacks one may have been renumbered, so it has a say only by itself. */
static void vote_on_name(struct census *census, struct vote *vote, const struct fleet_port *port,
                         bool whole)
{
    if (vote->whole && !whole)
        return;
    if (!census->model || !vote->lead || whole != vote->whole) {
        census->model = port;
        *vote = (struct vote){1, whole};
    } else if (text_equal(census->model->card->name, port->card->name)) {
        vote->lead++;
    } else {
        vote->lead--;
    }
}

static void name_rails(struct fleet *fleet)
{
    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        size_t most = 0;

        for (size_t kind = 0; kind < fleet->kind_count; kind++) {
            const struct census *census = fleet_census(fleet, kind, rail);

            if (census->model && census->nodes > most) {
                most = census->nodes;
                fleet->rails[rail].name = census->model->label;
            }
        }
    }
}

static size_t count_ports(const struct fleet_node *node)
{
    return node->port_count;
}

void census_take(struct fleet *fleet)
{
    size_t cells = fleet->kind_count * fleet->rail_count,
           *usual = census_usual_counts(fleet, count_ports);
    size_t *nodes = xcalloc(fleet->kind_count, sizeof *nodes);
    struct vote *votes = xcalloc(cells, sizeof *votes);

    free(fleet->census);
    fleet->census = xcalloc(cells, sizeof *fleet->census);
    for (const struct fleet_node *node = fleet->nodes;
         node < END_OF(fleet->nodes, fleet->node_count); node++) {
        nodes[node->kind] += node->present;
        for (size_t i = 0; node->present && i < node->port_count; i++) {
            const struct fleet_port *port = &node->ports[i];
            size_t cell = node->kind * fleet->rail_count + port->rail;

            if (port->rail == NONE)
                continue;
            vote_on_name(&fleet->census[cell], &votes[cell], port,
                         node->port_count >= usual[node->kind]);
            if (!port_is_chosen(port))
                continue;
            fleet->census[cell].fabric = node->fabric;
            fleet->census[cell].holders++;
            fleet->census[cell].active += port_is_active(port->facts);
            fleet->census[cell].addressed += fleet_port_is_usable(fleet, port);
        }
    }
    for (size_t cell = 0; cell < cells; cell++)
        fleet->census[cell].nodes = nodes[cell / fleet->rail_count];
    name_rails(fleet);
    free(votes);
    free(nodes);
    free(usual);
}

/* A few nodes with one more cable must not convict all the others. */
bool census_expects_port(const struct census *census)
{
    return census->active && census->active * 4 >= census->holders;
}

size_t census_count_active(const struct fleet *fleet, size_t fabric, size_t rail)
{
    size_t count = 0;

    for (size_t kind = 0; kind < fleet->kind_count; kind++)
        if (fleet_census(fleet, kind, rail)->fabric == fabric)
            count += fleet_census(fleet, kind, rail)->active;
    return count;
}
