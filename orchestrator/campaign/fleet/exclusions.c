#include "campaign/fleet/exclusions.h"

static size_t count_of(const struct fleet *fleet, size_t node)
{
    return fleet->settings->test_excluded ? 0 : fleet->roster->nodes[node].exclusion_count;
}

static bool is_in_slot(const struct roster_exclusion *x, const struct fleet_port *port)
{
    return (!x->port || x->port == port->facts->port) &&
           (x->pci ? text_equal(x->pci, port->card->pci) : label_is_of(x->hca, port->card->name));
}

static bool is_meant(const struct roster_exclusion *x, const struct fleet_port *port)
{
    if (!x->guid)
        return is_in_slot(x, port);
    return (!x->port || x->port == port->facts->port) && text_equal(x->guid, port->card->node_guid);
}

static bool holds(const struct fleet_node *node, const struct roster_exclusion *x)
{
    for (size_t i = 0; i < node->port_count; i++)
        if (is_meant(x, &node->ports[i]))
            return true;
    return false;
}

/* The rail that the card was on, or NONE. */
static size_t rail_of(const struct fleet *fleet, size_t node, const struct roster_exclusion *x)
{
    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        const struct fleet_port *model = fleet_census(fleet, fleet->nodes[node].kind, rail)->model;

        if (model && is_in_slot(x, model))
            return rail;
    }
    return NONE;
}

/* By its rail where it can be, as the name passes to a neighbour when a card is taken out. */
static bool is_slot_filled(const struct fleet *fleet, size_t place,
                           const struct roster_exclusion *x)
{
    const struct fleet_node *node = &fleet->nodes[place];
    size_t rail = rail_of(fleet, place, x);

    for (size_t i = 0; rail == NONE && i < node->port_count; i++)
        if (is_in_slot(x, &node->ports[i]))
            return true;
    return rail != NONE && fleet_port_on(node, rail);
}

static bool is_taken_out(const struct fleet *fleet, size_t node, const struct roster_exclusion *x)
{
    return x->hca && !holds(&fleet->nodes[node], x) && !is_slot_filled(fleet, node, x);
}

static void obey(struct fleet *fleet, const struct roster_exclusion *x, size_t node, size_t port)
{
    *APPEND(fleet->obeyed, fleet->obeyed_count) = (struct obeyed_record){x->id, node, port};
}

static void withhold(struct fleet *fleet, size_t node, const struct roster_exclusion *x)
{
    for (size_t i = 0; i < fleet->nodes[node].port_count; i++) {
        struct fleet_port *port = &fleet->nodes[node].ports[i];

        if (!is_meant(x, port) || port->choice == CHOICE_WITHHELD)
            continue;
        port->choice = CHOICE_WITHHELD;
        obey(fleet, x, node, i);
    }
}

/* A GUID that several nodes have, as cloned machines may, leads nowhere. */
static void follow_elsewhere(struct fleet *fleet, const struct roster_exclusion *x)
{
    size_t holder = NONE, holders = 0;

    for (size_t n = 0; x->guid && n < fleet->node_count; n++) {
        if (holds(&fleet->nodes[n], x)) {
            holder = n;
            holders++;
        }
    }
    if (holders == 1)
        withhold(fleet, holder, x);
}

static void apply_to_card(struct fleet *fleet, size_t node, const struct roster_exclusion *x)
{
    if (holds(&fleet->nodes[node], x)) {
        withhold(fleet, node, x);
        return;
    }
    follow_elsewhere(fleet, x);
    if (!fleet->nodes[node].present)
        return;
    if (is_taken_out(fleet, node, x))
        obey(fleet, x, node, NONE);
    else
        strings_addf(&fleet->notes,
                     "%s:%s has been replaced, and is tested again: railcheck exclude clear %s:%s",
                     fleet_node_id(fleet, node), x->hca, x->node, x->hca);
}

void exclusions_apply(struct fleet *fleet)
{
    fleet->obeyed_count = 0;
    for (size_t n = 0; n < fleet->node_count; n++) {
        for (size_t i = 0; i < count_of(fleet, n); i++) {
            const struct roster_exclusion *x = &fleet->roster->nodes[n].exclusions[i];

            if (x->hca) {
                apply_to_card(fleet, n, x);
            } else {
                fleet->nodes[n].withheld = true;
                obey(fleet, x, n, NONE);
            }
        }
    }
    for (size_t i = 0; i < fleet->roster->stray_count && !fleet->settings->test_excluded; i++)
        follow_elsewhere(fleet, &fleet->roster->strays[i]);
}

size_t exclusions_count_rails(const struct fleet *fleet, size_t node)
{
    const struct fleet_port *ports = fleet->nodes[node].ports;
    size_t count = 0;

    for (size_t i = 0; i < fleet->nodes[node].port_count; i++)
        count += ports[i].choice == CHOICE_WITHHELD && ports[i].rail != NONE;
    for (size_t i = 0; i < count_of(fleet, node); i++) {
        const struct roster_exclusion *x = &fleet->roster->nodes[node].exclusions[i];

        count += is_taken_out(fleet, node, x) && rail_of(fleet, node, x) != NONE;
    }
    return count;
}

int exclusions_rails_needed(const struct fleet *fleet, size_t a, size_t b, size_t available)
{
    int asked = fleet->settings->rails;
    size_t excused;

    if (asked <= 0 || available == 0 || available >= (size_t)asked)
        return asked;
    excused = exclusions_count_rails(fleet, a) + (b == NONE ? 0 : exclusions_count_rails(fleet, b));
    return available + excused >= (size_t)asked ? (int)available : asked;
}

bool exclusions_cover_absence(const struct fleet *fleet, size_t node, size_t rail, const char *name,
                              const char *pci)
{
    for (size_t i = 0; i < count_of(fleet, node); i++) {
        const struct roster_exclusion *x = &fleet->roster->nodes[node].exclusions[i];
        size_t its_rail = is_taken_out(fleet, node, x) ? rail_of(fleet, node, x) : NONE;

        if (is_taken_out(fleet, node, x) &&
            ((rail != NONE && rail == its_rail) || (pci && text_equal(pci, x->pci)) ||
             text_equal(name, its_rail == NONE ? x->hca : fleet->rails[its_rail].name)))
            return true;
    }
    return false;
}
