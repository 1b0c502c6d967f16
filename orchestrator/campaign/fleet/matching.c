#include "campaign/fleet/matching.h"

#include <math.h>
#include <stdlib.h>

#include "campaign/fleet/slots.h"

enum {
    SEARCHES = 3 /* with other nodes each time, as one may have a dead card or another fabric */
};

/* What is known of a slot's rail. */
struct match {
    size_t rail;
    bool unconfirmed; /* there is another rail that it could be on */
    bool needs_proof; /* similar nodes have this rail in another slot, so it may be another card */
    bool failed;      /* it has been probed, and met nothing */
    size_t tries;
    int round; /* the latest in which it has a probe */
};

struct matching {
    struct fleet *fleet;
    struct slots slots;
    struct match *matches;    /* by slot */
    size_t models[RAILS_MAX]; /* by rail: a slot that is on it, and a usable one if there is any */
    size_t next_node[2];      /* where the search for each end of a probe goes on */
    int round;
};

static struct match *match_of(const struct matching *m, size_t node, size_t port)
{
    size_t slot = slots_leader(&m->slots, node, port);

    return slot == NONE ? NULL : &m->matches[slot];
}

static void open_rail(struct matching *m, size_t slot)
{
    const struct fleet_port *model = m->slots.items[slot].model;
    struct fleet *fleet = m->fleet;

    m->matches[slot].rail = fleet->rail_count < RAILS_MAX ? fleet->rail_count : NONE;
    m->matches[slot].needs_proof = false;
    if (m->matches[slot].rail == NONE)
        return;
    m->models[fleet->rail_count] = slot;
    *APPEND(fleet->rails, fleet->rail_count) =
        (struct fleet_rail){model->label, model->facts->link_layer};
}

static bool is_front_end(const struct fleet_port *port)
{
    return port_is_ethernet_front_end(port->facts);
}

static bool serve_one_purpose(const struct slot *a, const struct slot *b)
{
    if (a->kind == b->kind && a->model->card->virtual_function != b->model->card->virtual_function)
        return false;
    return a->usable == b->usable && is_front_end(a->model) == is_front_end(b->model) &&
           (!a->usable || (a->fastest && b->fastest) ||
            !islessgreater(a->model->facts->gbps, b->model->facts->gbps));
}

static bool have_one_name(const struct slot *a, const struct slot *b)
{
    return text_equal(a->model->card->name, b->model->card->name) &&
           a->model->facts->port == b->model->facts->port &&
           (a->kind == b->kind || serve_one_purpose(a, b));
}

/* One is a rail of its model, and the other is down where its model has no such rail. */
static bool fill_a_gap(const struct slot *a, const struct slot *b)
{
    const struct slot *up = a->usable ? a : b, *down = a->usable ? b : a;

    return a->kind != b->kind && up->fastest && !is_front_end(up->model) && !down->usable &&
           down->like_rails;
}

static bool fill_a_gap_with_a_card(const struct slot *a, const struct slot *b)
{
    return fill_a_gap(a, b) && (a->usable ? b : a)->card_down;
}

/* A guest's PCI addresses are made up, and differ between similar nodes. */
static bool has_fixed_place(const struct fleet_node *node, const struct fleet_port *port)
{
    return port->card->pci && !node->report->facts.guest &&
           (port->card->physical_function || !port->card->virtual_function);
}

/* The guesses for one node. */
struct guess {
    size_t node;
    size_t *slots; /* those that it is the first to have */
    size_t slot_count;
    bool taken[RAILS_MAX];
};

static bool is_free(const struct matching *m, const struct guess *g, size_t slot, size_t rail)
{
    return !g->taken[rail] &&
           m->fleet->rails[rail].link_layer == m->slots.items[slot].model->facts->link_layer;
}

static void guess_by(struct matching *m, struct guess *g,
                     bool (*fits)(const struct slot *a, const struct slot *b))
{
    for (const size_t *at = g->slots; at < END_OF(g->slots, g->slot_count); at++) {
        const struct slot *slot = &m->slots.items[*at];
        struct match *match = &m->matches[*at];

        for (size_t rail = 0; match->rail == NONE && rail < m->fleet->rail_count; rail++) {
            const struct slot *model = &m->slots.items[m->models[rail]];

            if (!is_free(m, g, *at, rail) || !fits(slot, model))
                continue;
            match->rail = rail;
            match->needs_proof = slot->kind == model->kind && slot->usable &&
                                 !is_front_end(slot->model) && !have_one_name(slot, model) &&
                                 has_fixed_place(&m->fleet->nodes[g->node], slot->model);
            g->taken[rail] = true;
            if (slot->usable && !model->usable)
                m->models[rail] = *at;
        }
    }
}

/* How many rails in use a probe could find the slot to be on. */
static size_t count_choices(const struct matching *m, const struct guess *g, size_t slot)
{
    size_t count = 0;

    if (!m->slots.items[slot].usable || is_front_end(m->slots.items[slot].model))
        return 0;
    for (size_t rail = 0; rail < m->fleet->rail_count; rail++)
        count += is_free(m, g, slot, rail) && m->slots.items[m->models[rail]].usable &&
                 !is_front_end(m->slots.items[m->models[rail]].model);
    return count;
}

static void guess_node(struct matching *m, size_t node)
{
    struct guess g = {node};
    size_t *choices, rivals = 0;

    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++) {
        const struct match *match = match_of(m, node, i);

        if (match && match->rail != NONE)
            g.taken[match->rail] = true;
        else if (match)
            *APPEND(g.slots, g.slot_count) = (size_t)(match - m->matches);
    }
    if (!g.slot_count)
        return;
    choices = xcalloc(g.slot_count, sizeof *choices);
    for (size_t i = 0; i < g.slot_count; i++)
        rivals += (choices[i] = count_choices(m, &g, g.slots[i])) > 0;
    guess_by(m, &g, have_one_name);
    guess_by(m, &g, serve_one_purpose);
    guess_by(m, &g, fill_a_gap_with_a_card);
    guess_by(m, &g, fill_a_gap);
    for (size_t i = 0; i < g.slot_count; i++) {
        struct match *match = &m->matches[g.slots[i]];

        match->unconfirmed = choices[i] && (choices[i] > 1 || rivals > 1 || match->rail == NONE ||
                                            match->needs_proof);
        /* A slot that is down gives way to one that is found to be on its rail. */
        match->unconfirmed |= match->rail != NONE && !m->slots.items[g.slots[i]].usable &&
                              m->slots.items[m->models[match->rail]].usable;
        if (match->rail == NONE)
            open_rail(m, g.slots[i]);
    }
    free(choices);
    free(g.slots);
}

/* Slots that were matched on different nodes may meet on a third. The later then stands alone. */
static void part_clashing_slots(struct matching *m, size_t node)
{
    bool taken[RAILS_MAX] = {false};

    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++) {
        const struct match *match = match_of(m, node, i);

        if (match && match->rail != NONE && taken[match->rail]) {
            size_t slot = m->slots.of_port[node][i];

            m->slots.items[slot].follows = NONE;
            open_rail(m, slot);
            match = &m->matches[slot];
        }
        if (match && match->rail != NONE)
            taken[match->rail] = true;
    }
}

static void put_ports_on_rails(struct matching *m)
{
    for (size_t n = 0; n < m->slots.node_count; n++)
        part_clashing_slots(m, m->slots.nodes[n]);
    for (size_t n = 0; n < m->slots.node_count; n++) {
        struct fleet_node *node = &m->fleet->nodes[m->slots.nodes[n]];

        for (size_t i = 0; i < node->port_count; i++) {
            const struct match *match = match_of(m, m->slots.nodes[n], i);

            if (!match)
                continue;
            node->ports[i].rail = match->rail;
            node->ports[i].moved = match->needs_proof;
            node->ports[i].role = match->rail == NONE ? ROLE_BEYOND_LIMIT : ROLE_RAIL;
        }
    }
}

struct matching *matching_start(struct fleet *fleet)
{
    struct matching *m = xcalloc(1, sizeof *m);

    m->fleet = fleet;
    slots_find(fleet, &m->slots);
    m->matches = xcalloc(m->slots.count, sizeof *m->matches);
    for (size_t i = 0; i < m->slots.count; i++)
        m->matches[i].rail = NONE;
    for (size_t i = 0; i < m->slots.node_count; i++)
        guess_node(m, m->slots.nodes[i]);
    put_ports_on_rails(m);
    return m;
}

static bool can_be_probed(const struct matching *m, const struct fleet_port *port)
{
    return probe_may_use_port(port) && fleet_port_is_usable(m->fleet, port) && !is_front_end(port);
}

/* A node with many ports needs several probes to try each of them against each. */
static bool wants_probe(const struct matching *m, size_t node, size_t port)
{
    size_t ports = m->fleet->nodes[node].port_count;
    const struct match *match = match_of(m, node, port);

    return match && match->unconfirmed &&
           match->tries <= SEARCHES + ports * ports / RDMA_RAILS_MAX &&
           can_be_probed(m, &m->fleet->nodes[node].ports[port]);
}

enum node_part {
    PART_NONE,
    PART_SEEKS,     /* it has a slot to confirm */
    PART_REFERENCE, /* its rails are known, so that others can be held against them */
};

static enum node_part part_of(const struct matching *m, size_t node)
{
    enum node_part part = probe_may_use_node(m->fleet, node) ? PART_REFERENCE : PART_NONE;

    for (size_t i = 0; part != PART_NONE && i < m->fleet->nodes[node].port_count; i++)
        if (wants_probe(m, node, i))
            part = match_of(m, node, i)->round == m->round ? PART_NONE : PART_SEEKS;
    return part;
}

static bool is_confirmed_on(const struct matching *m, size_t node, size_t rail)
{
    const struct fleet_node *own = &m->fleet->nodes[node];
    const struct fleet_port *port = fleet_port_on(own, rail);

    return port && !match_of(m, node, (size_t)(port - own->ports))->unconfirmed;
}

/* The first probe tries the guesses. Later ones try every port that is left against every other. */
static struct probe compose(const struct matching *m, size_t seeker, size_t reference)
{
    const struct fleet_node *a = &m->fleet->nodes[seeker], *b = &m->fleet->nodes[reference];
    struct probe probe = {{seeker, reference}, CHECK_RDMA};
    size_t room = a->port_count < RDMA_RAILS_MAX ? RDMA_RAILS_MAX / a->port_count : 1;

    for (size_t i = 0; i < a->port_count; i++) {
        const struct fleet_port *guessed = fleet_port_on(b, a->ports[i].rail);
        size_t tries = wants_probe(m, seeker, i) ? match_of(m, seeker, i)->tries : NONE, added = 0;

        if (tries == 0 && can_be_probed(m, guessed)) {
            probe_add_lane(&probe, &a->ports[i], guessed);
            continue;
        }
        for (size_t step = 0; tries != NONE && step < b->port_count && added < room; step++) {
            const struct fleet_port *other = &b->ports[(step + tries * room) % b->port_count];

            if (can_be_probed(m, other) && !is_confirmed_on(m, seeker, other->rail) &&
                other->facts->link_layer == a->ports[i].facts->link_layer) {
                probe_add_lane(&probe, &a->ports[i], other);
                added++;
            }
        }
    }
    return probe;
}

static void count_try(struct matching *m, size_t node)
{
    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++) {
        if (wants_probe(m, node, i)) {
            match_of(m, node, i)->round = m->round;
            match_of(m, node, i)->tries++;
        }
    }
}

static bool has_begun(const struct matching *m, size_t node)
{
    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++)
        if (wants_probe(m, node, i) && match_of(m, node, i)->tries)
            return true;
    return false;
}

/* Searches that have begun go first, since each that ends gives the others one more reference. */
void matching_plan(struct matching *m, struct probes *out)
{
    size_t count = m->slots.node_count, *references = xcalloc(count, sizeof *references), left = 0;
    size_t first = m->next_node[0];
    bool *is_taken = xcalloc(m->fleet->node_count, sizeof *is_taken);

    m->round++;
    for (size_t i = count; i > 0; i--) {
        size_t at = (m->next_node[1] + i - 1) % count;

        if ((is_taken[m->slots.nodes[at]] = part_of(m, m->slots.nodes[at]) == PART_REFERENCE))
            references[left++] = at;
    }
    for (size_t i = 0; i < 2 * count && left; i++) {
        size_t at = (first + i) % count, node = m->slots.nodes[at], pick = left;

        if (is_taken[node] || part_of(m, node) != PART_SEEKS || has_begun(m, node) != (i < count))
            continue;
        while (pick && !probes_add(out, compose(m, node, m->slots.nodes[references[pick - 1]])))
            pick--;
        if (!pick)
            continue;
        count_try(m, node);
        m->next_node[0] = at + 1;
        m->next_node[1] = references[pick - 1] + 1;
        references[pick - 1] = references[--left];
    }
    free(is_taken);
    free(references);
}

/* Another port of the node that was guessed to be on that rail gets this one's guess. */
static void confirm(struct matching *m, const struct probe *probe, const struct probe_lane *lane)
{
    size_t node = probe->nodes[0], rail = lane->ports[1]->rail;
    const struct fleet_node *own = &m->fleet->nodes[node];
    struct match *match = match_of(m, node, (size_t)(lane->ports[0] - own->ports)), *rival = NULL;

    for (size_t i = 0; i < own->port_count; i++)
        if (match_of(m, node, i) && match_of(m, node, i)->rail == rail)
            rival = match_of(m, node, i);
    if (!match || !match->unconfirmed || (rival && !rival->unconfirmed))
        return;
    if (rival)
        rival->rail = match->rail;
    match->rail = rail;
    match->unconfirmed = false;
}

static void take_probe(struct matching *m, const struct probe *probe)
{
    const struct probe_lane *end = END_OF(probe->lanes, probe->lane_count);
    const struct fleet_port *ports = m->fleet->nodes[probe->nodes[0]].ports;

    for (int guessed = 1; guessed >= 0; guessed--)
        for (const struct probe_lane *lane = probe->lanes; lane < end; lane++)
            if (lane->met && (lane->ports[0]->rail == lane->ports[1]->rail) == guessed)
                confirm(m, probe, lane);
    for (const struct probe_lane *lane = probe->lanes; lane < end && probe->answered; lane++) {
        struct match *match = match_of(m, probe->nodes[0], (size_t)(lane->ports[0] - ports));

        match->failed = match->unconfirmed;
    }
}

void matching_take(struct matching *m, const struct probes *probes)
{
    for (size_t i = 0; i < probes->count; i++)
        take_probe(m, &probes->items[i]);
    if (probes->count)
        put_ports_on_rails(m);
}

/* A port that could not be probed, as an excluded one, may be on any rail that is left. */
static bool has_unprobed_rival(const struct matching *m, size_t node)
{
    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++) {
        const struct match *match = match_of(m, node, i);

        if (match && match->unconfirmed && !match->failed &&
            m->slots.items[match - m->matches].usable)
            return true;
    }
    return false;
}

/* A guess that has failed stands only where no other is left, as it does for a dead card. */
static void take_back_guesses(struct matching *m, size_t node)
{
    bool rivalled = has_unprobed_rival(m, node);

    for (size_t i = 0; i < m->fleet->nodes[node].port_count; i++) {
        struct match *match = match_of(m, node, i);
        size_t slot = match ? (size_t)(match - m->matches) : NONE;

        if (match && match->failed && match->rail != NONE &&
            (match->needs_proof || (rivalled && m->slots.items[slot].kind !=
                                                    m->slots.items[m->models[match->rail]].kind)))
            open_rail(m, slot);
    }
}

void matching_finish(struct matching *m)
{
    if (!m)
        return;
    for (size_t i = 0; i < m->slots.node_count; i++)
        take_back_guesses(m, m->slots.nodes[i]);
    put_ports_on_rails(m);
    slots_free(m->fleet, &m->slots);
    free(m->matches);
    free(m);
}
