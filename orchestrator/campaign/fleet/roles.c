#include "campaign/fleet/roles.h"

#include <math.h>
#include <stdlib.h>

/* One would-be rail on the nodes of one kind. */
struct state {
    const struct fleet_port *model;
    size_t holders;
    size_t active;
    size_t usable;
    size_t with_default_route;
    bool named;
    double gbps; /* the highest of an active port; 0 where none is known */
    enum port_role role;
    enum rail_doubt doubt;
    bool slower; /* than another rail of these nodes */
};

/* Some of the rails of one kind of node, summed up. */
struct sum {
    size_t count;
    double best_gbps;
    double total_gbps;
};

struct kind {
    const struct fleet *fleet;
    struct state *states; /* by rail */
    size_t nodes;
};

/* An InfiniBand port is there for jobs, whatever else it carries. */
static bool is_front_end(const struct state *state)
{
    return state->with_default_route * 2 > state->holders &&
           state->model->facts->link_layer == LINK_ETHERNET;
}

static bool is_unaddressed(const struct state *state)
{
    return state->active && !state->usable && !is_front_end(state);
}

static bool is_addressed_back_end(const struct state *state)
{
    return state->usable && !is_front_end(state);
}

static bool is_active_rail(const struct state *state)
{
    return state->active && state->role == ROLE_RAIL;
}

static bool is_back_end(const struct state *state)
{
    return is_active_rail(state) && !is_front_end(state);
}

static void add_up(struct sum *sum, const struct state *state)
{
    sum->count++;
    sum->best_gbps = fmax(sum->best_gbps, state->gbps);
    sum->total_gbps += state->gbps;
}

static struct sum sum_up(const struct kind *kind, bool (*counts)(const struct state *state))
{
    struct sum sum = {0};

    for (const struct state *state = kind->states;
         state < END_OF(kind->states, kind->fleet->rail_count); state++)
        if (state->holders && counts(state))
            add_up(&sum, state);
    return sum;
}

static bool is_on_front_end_card(const struct kind *kind, const struct state *state)
{
    for (const struct state *other = kind->states;
         other < END_OF(kind->states, kind->fleet->rail_count); other++)
        if (other->holders && is_front_end(other) && other->gbps >= state->gbps &&
            pci_same_card(other->model->card->pci, state->model->card->pci))
            return true;
    return false;
}

/*
 * Jobs can use a port without an address only by its link-local GID. It is a spare where other
 * ports are faster, and must be tested where it and its like are the better part of the node.
 */
static void decide_unaddressed(const struct kind *kind, struct state *state)
{
    struct sum others = sum_up(kind, is_addressed_back_end), own = {0};
    bool lesser_part, slower;

    for (const struct state *at = kind->states; at < END_OF(kind->states, kind->fleet->rail_count);
         at++)
        if (at->holders && is_unaddressed(at) && at->gbps >= state->gbps &&
            !is_on_front_end_card(kind, at))
            add_up(at->gbps > state->gbps ? &others : &own, at);
    lesser_part = others.count && own.total_gbps <= others.total_gbps;
    slower = others.count ? lesser_part && state->gbps < others.best_gbps
                          : own.total_gbps < sum_up(kind, is_front_end).best_gbps;
    if (slower || is_on_front_end_card(kind, state))
        state->role = ROLE_UNADDRESSED;
    else if (lesser_part && kind->fleet->settings->wait_ready_ms <= 0)
        state->doubt = DOUBT_UNADDRESSED;
}

static bool is_like_a_rail(const struct kind *kind, const struct state *state)
{
    const struct hca_facts *card = state->model->card;

    for (const struct state *other = kind->states;
         other < END_OF(kind->states, kind->fleet->rail_count); other++)
        if (other->holders && is_back_end(other) && other->gbps == state->gbps &&
            card->pci_device > 0 && other->model->card->pci_device == card->pci_device &&
            text_equal(other->model->card->board, card->board))
            return true;
    return false;
}

/* Load on the front end disturbs logins and storage, so it is spared where the rails are better. */
static void decide_front_end(const struct kind *kind, struct state *state)
{
    struct sum back_end = sum_up(kind, is_back_end);

    if (!back_end.count ||
        (state->gbps > back_end.best_gbps && 2 * state->gbps > back_end.total_gbps))
        return;
    if (state->gbps > back_end.best_gbps ||
        (state->gbps == back_end.best_gbps && is_like_a_rail(kind, state)))
        state->doubt = DOUBT_FRONT_END;
    else
        state->role = ROLE_FRONT_END;
}

static bool is_certain_rail(const struct state *state)
{
    return is_active_rail(state) && state->doubt == DOUBT_NONE;
}

static void decide_kind(const struct kind *kind)
{
    struct state *end = END_OF(kind->states, kind->fleet->rail_count);
    double best_gbps;

    for (struct state *state = kind->states; state < end; state++)
        if (state->holders && !state->named && is_unaddressed(state))
            decide_unaddressed(kind, state);
    for (struct state *state = kind->states; state < end; state++)
        if (state->holders && !state->named && is_front_end(state))
            decide_front_end(kind, state);
    best_gbps = sum_up(kind, is_certain_rail).best_gbps;
    for (struct state *state = kind->states; state < end; state++) {
        state->slower = state->active && state->gbps < best_gbps;
        if (state->slower && !state->named && state->usable &&
            state->model->facts->link_layer == LINK_ETHERNET)
            state->doubt = DOUBT_SLOWER;
    }
}

static void count_port(const struct fleet *fleet, struct state *state,
                       const struct fleet_port *port)
{
    state->model = state->model ? state->model : port;
    state->holders++;
    state->active += port_is_active(port->facts);
    state->usable += fleet_port_is_usable(fleet, port);
    state->with_default_route += port->facts->front_end;
    state->named |= port->choice == CHOICE_NAMED;
    if (port_is_active(port->facts))
        state->gbps = fmax(state->gbps, port->facts->gbps);
}

static enum port_role role_of(const struct fleet *fleet, const struct state *state,
                              const struct fleet_port *port)
{
    if (state->doubt == DOUBT_SLOWER && state->usable * 2 < state->active &&
        port_is_active(port->facts) && !fleet_port_is_addressed(fleet, port))
        return ROLE_UNADDRESSED;
    return state->role;
}

/* A rail is in doubt only if no kind of node is sure of it. */
static void gather_doubts(struct fleet *fleet, const struct kind *kinds)
{
    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        bool certain = false;

        for (size_t k = 0; k < fleet->kind_count; k++) {
            const struct state *state = &kinds[k].states[rail];

            certain |= is_certain_rail(state);
            if (is_active_rail(state))
                fleet->rails[rail].doubt = certain ? DOUBT_NONE : state->doubt;
        }
    }
}

/* No job can use a slower port that one node alone has, unless its peers have lost theirs. */
static void drop_lone_ports(struct fleet *fleet, const struct kind *kinds, const size_t *holders)
{
    for (struct fleet_node *node = fleet->nodes; node < END_OF(fleet->nodes, fleet->node_count);
         node++) {
        for (size_t i = 0; node->present && i < node->port_count; i++) {
            struct fleet_port *port = &node->ports[i];
            const struct kind *kind = &kinds[node->kind];

            if (port->role == ROLE_RAIL && holders[port->rail] == 1 &&
                port->choice != CHOICE_NAMED && kind->states[port->rail].slower &&
                (kind->nodes > 2 || (kind->nodes == 1 && fleet->kind_count > 1)))
                port->role = ROLE_NO_COUNTERPART;
        }
    }
}

void roles_decide(struct fleet *fleet)
{
    struct state *states = xcalloc(fleet->kind_count * fleet->rail_count, sizeof *states);
    struct kind *kinds = xcalloc(fleet->kind_count, sizeof *kinds);
    struct fleet_node *end = END_OF(fleet->nodes, fleet->node_count);
    size_t holders[RAILS_MAX] = {0};

    for (size_t k = 0; k < fleet->kind_count; k++)
        kinds[k] = (struct kind){fleet, states + k * fleet->rail_count};
    for (const struct fleet_node *node = fleet->nodes; node < end; node++) {
        kinds[node->kind].nodes += node->present;
        for (size_t i = 0; i < node->port_count; i++)
            if (node->ports[i].rail != NONE)
                count_port(fleet, &kinds[node->kind].states[node->ports[i].rail], &node->ports[i]);
    }
    for (size_t k = 0; k < fleet->kind_count; k++)
        decide_kind(&kinds[k]);
    for (struct fleet_node *node = fleet->nodes; node < end; node++) {
        for (struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
             port++) {
            const struct state *state =
                port->rail == NONE ? NULL : &kinds[node->kind].states[port->rail];

            if (!state)
                continue;
            port->role = role_of(fleet, state, port);
            port->fastest = port->role == ROLE_RAIL && !state->slower && !state->doubt;
            holders[port->rail] += port->role == ROLE_RAIL;
        }
    }
    gather_doubts(fleet, kinds);
    drop_lone_ports(fleet, kinds, holders);
    free(kinds);
    free(states);
}

void roles_drop_others(struct fleet *fleet)
{
    struct fleet_node *end = END_OF(fleet->nodes, fleet->node_count);
    size_t renumbered[RAILS_MAX], count = 0;
    bool kept[RAILS_MAX] = {false};

    for (const struct fleet_node *node = fleet->nodes; node < end; node++)
        for (size_t i = 0; i < node->port_count; i++)
            if (node->ports[i].rail != NONE && node->ports[i].role == ROLE_RAIL)
                kept[node->ports[i].rail] = true;
    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        renumbered[rail] = count;
        if (kept[rail])
            fleet->rails[count++] = fleet->rails[rail];
    }
    fleet->rail_count = count;
    for (struct fleet_node *node = fleet->nodes; node < end; node++)
        for (struct fleet_port *port = node->ports; port < END_OF(node->ports, node->port_count);
             port++)
            if (port->rail != NONE)
                port->rail = port->role == ROLE_RAIL ? renumbered[port->rail] : NONE;
}
