#include "campaign/standing.h"

#include <string.h>

#include "campaign/fleet.h"
#include "campaign/output.h"

static const char withheld[] = "under a standing exclusion";

static size_t count_of(const struct campaign *c, size_t node)
{
    return c->settings->test_excluded ? 0 : c->roster->nodes[node].exclusion_count;
}

static bool is_in_slot(const struct roster_exclusion *x, const struct hca *hca)
{
    return (!x->port || x->port == hca->port->port) &&
           (x->pci ? text_equal(x->pci, hca->card->pci) : label_is_of(x->hca, hca->card->name));
}

static bool is_meant(const struct roster_exclusion *x, const struct hca *hca)
{
    if (!x->guid)
        return is_in_slot(x, hca);
    return (!x->port || x->port == hca->port->port) && text_equal(x->guid, hca->card->node_guid);
}

static bool holds(const struct node *node, const struct roster_exclusion *x)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (is_meant(x, &node->hcas[i]))
            return true;
    return false;
}

/* The rail that the card was on, or NONE. */
static size_t rail_of(const struct campaign *c, size_t node, const struct roster_exclusion *x)
{
    for (size_t rail = 0; rail < c->rail_count; rail++)
        for (size_t i = 0; i < c->rails[rail].model_count; i++)
            if (c->rails[rail].model_kinds[i] == c->nodes[node].kind &&
                is_in_slot(x, c->rails[rail].models[i]))
                return rail;
    return NONE;
}

/* By its rail where it can be, as the name passes to a neighbour when a card is taken out. */
static bool is_slot_filled(const struct campaign *c, size_t place, const struct roster_exclusion *x)
{
    const struct node *node = &c->nodes[place];
    size_t rail = rail_of(c, place, x);

    for (size_t i = 0; rail == NONE && i < node->hca_count; i++)
        if (is_in_slot(x, &node->hcas[i]))
            return true;
    return rail != NONE && rails_hca_of(node, rail);
}

static bool is_taken_out(const struct campaign *c, size_t node, const struct roster_exclusion *x)
{
    return x->hca && !holds(&c->nodes[node], x) && !is_slot_filled(c, node, x);
}

static void obey(struct campaign *c, const struct roster_exclusion *x, size_t node, size_t hca)
{
    output_record(c, (struct record){RECORD_OBEYED, .obeyed = {x->id, node, hca}});
}

static void withhold(struct campaign *c, size_t place, const struct roster_exclusion *x)
{
    for (size_t i = 0; i < c->nodes[place].hca_count; i++) {
        struct hca *hca = &c->nodes[place].hcas[i];

        if (!is_meant(x, hca) || hca->reason == withheld)
            continue;
        /* Then a card that has no other counterpart is left out too, and is not owed a test. */
        if (hca->rail != NONE)
            c->rails[hca->rail].holders--;
        hca->use = USE_EXCLUDED;
        hca->reason = withheld;
        obey(c, x, place, i);
    }
}

/* A GUID that several nodes have, as cloned machines may, leads nowhere. */
static void follow_elsewhere(struct campaign *c, const struct roster_exclusion *x)
{
    size_t holder = NONE, holders = 0;

    for (size_t n = 0; x->guid && n < c->node_count; n++) {
        if (holds(&c->nodes[n], x)) {
            holder = n;
            holders++;
        }
    }
    if (holders == 1)
        withhold(c, holder, x);
}

static void apply_to_card(struct campaign *c, size_t node, const struct roster_exclusion *x)
{
    if (holds(&c->nodes[node], x)) {
        withhold(c, node, x);
        return;
    }
    follow_elsewhere(c, x);
    if (c->nodes[node].state != NODE_PRESENT)
        return;
    if (is_taken_out(c, node, x))
        obey(c, x, node, NONE);
    else
        output_note(c,
                    "%s:%s has been replaced, and is tested again: railcheck exclude clear %s:%s",
                    node_id(c, node), x->hca, x->node, x->hca);
}

void standing_apply(struct campaign *c)
{
    bool any_left = false;

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < count_of(c, n); i++) {
            const struct roster_exclusion *x = &c->roster->nodes[n].exclusions[i];

            if (x->hca) {
                apply_to_card(c, n, x);
            } else {
                c->nodes[n].reason = withheld;
                obey(c, x, n, NONE);
            }
        }
        any_left |= !node_is_spare(c, n) && !standing_withholds_node(c, n);
    }
    for (size_t i = 0; i < c->roster->stray_count && !c->settings->test_excluded; i++)
        follow_elsewhere(c, &c->roster->strays[i]);
    if (!any_left) {
        c->incomplete = true;
        output_note(c, "standing exclusions leave no node to test; --test-excluded ignores them");
    }
}

bool standing_withholds_node(const struct campaign *c, size_t node)
{
    return c->nodes[node].reason == withheld;
}

bool standing_withholds_hca(const struct hca *hca)
{
    return hca->reason == withheld;
}

size_t standing_withheld_rails(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    size_t count = 0;

    for (size_t i = 0; i < node->hca_count; i++)
        count += node->hcas[i].reason == withheld && node->hcas[i].rail != NONE;
    for (size_t i = 0; i < count_of(c, place); i++) {
        const struct roster_exclusion *x = &c->roster->nodes[place].exclusions[i];

        count += is_taken_out(c, place, x) && rail_of(c, place, x) != NONE;
    }
    return count;
}

int standing_rails_needed(const struct campaign *c, size_t a, size_t b, size_t available)
{
    int asked = c->settings->rails;
    size_t excused;

    if (asked <= 0 || available == 0 || available >= (size_t)asked)
        return asked;
    excused = standing_withheld_rails(c, a) + (b == NONE ? 0 : standing_withheld_rails(c, b));
    return available + excused >= (size_t)asked ? (int)available : asked;
}

static bool speaks_of(const struct campaign *c, const struct finding *finding,
                      const struct roster_exclusion *x)
{
    size_t rail = rail_of(c, finding->node, x);

    if (finding->hca)
        return text_equal(finding->hca, rail == NONE ? x->hca : c->rails[rail].name);
    /* A card in flash recovery has no name, but is still at its address. */
    return x->pci && finding->evidence.count == 1 && strstr(finding->evidence.items[0], x->pci);
}

bool standing_excuses(const struct campaign *c, const struct finding *finding)
{
    if (finding->kind != FINDING_MISSING || finding->node == NONE)
        return false;
    for (size_t i = 0; i < count_of(c, finding->node); i++) {
        const struct roster_exclusion *x = &c->roster->nodes[finding->node].exclusions[i];

        if (is_taken_out(c, finding->node, x) && speaks_of(c, finding, x))
            return true;
    }
    return false;
}
