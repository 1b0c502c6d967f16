/*
 * Names come last: when a node loses mlx5_2 its later cards are renumbered, and matching by name
 * would put each of them on the wrong rail.
 */
#include <stdlib.h>

#include "campaign/fleet.h"

enum {
    RAILS_MAX = 256
};

struct hca *rails_hca_of(const struct node *node, size_t rail)
{
    for (size_t i = 0; i < node->hca_count; i++)
        if (node->hcas[i].rail == rail)
            return &node->hcas[i];
    return NULL;
}

static bool needs_rail(const struct hca *hca)
{
    return hca->rail == NONE && hca->use != USE_UNUSED;
}

typedef bool match_fn(const struct hca *hca, const struct hca *model, bool same_kind);

static bool match_slot(const struct hca *hca, const struct hca *model, bool same_kind)
{
    return same_kind && hca->card->pci && text_equal(hca->card->pci, model->card->pci) &&
           hca->port->port == model->port->port;
}

static bool match_subnet(const struct hca *hca, const struct hca *model, bool same_kind)
{
    (void)same_kind;
    return hca->port->subnet && text_equal(hca->port->subnet, model->port->subnet);
}

static bool match_name(const struct hca *hca, const struct hca *model, bool same_kind)
{
    (void)same_kind;
    return text_equal(hca->card->name, model->card->name) && hca->port->port == model->port->port;
}

/* Nothing speaks against it. As every match must be the only one, this places one leftover. */
static bool match_leftover(const struct hca *hca, const struct hca *model, bool same_kind)
{
    if (same_kind && hca->card->pci && model->card->pci)
        return false;
    return !hca->port->subnet || !model->port->subnet || match_subnet(hca, model, same_kind);
}

static bool matches(const struct campaign *c, const struct node *node, const struct hca *hca,
                    size_t place, match_fn *match)
{
    const struct rail *rail = &c->rails[place];

    if (rail->link_layer != hca->port->link_layer)
        return false;
    for (size_t i = 0; i < rail->model_count; i++)
        if (match(hca, rail->models[i], rail->model_kinds[i] == node->kind))
            return !rails_hca_of(node, place);
    return false;
}

/* The one free rail that this HCA matches and no other of the node does, or NONE. */
static size_t sole_match(const struct campaign *c, const struct node *node, const struct hca *hca,
                         match_fn *match)
{
    size_t found = NONE;

    for (size_t rail = 0; rail < c->rail_count; rail++) {
        if (!matches(c, node, hca, rail, match))
            continue;
        if (found != NONE)
            return NONE;
        found = rail;
    }
    for (size_t i = 0; found != NONE && i < node->hca_count; i++)
        if (&node->hcas[i] != hca && needs_rail(&node->hcas[i]) &&
            matches(c, node, &node->hcas[i], found, match))
            return NONE;
    return found;
}

static void join(struct campaign *c, const struct node *node, struct hca *hca, size_t place)
{
    struct rail *rail = &c->rails[place];
    size_t count = rail->model_count;

    hca->rail = place;
    rail->holders++;
    for (size_t i = 0; i < rail->model_count; i++) {
        if (rail->model_kinds[i] != node->kind)
            continue;
        if (!rail->models[i]->port->subnet && hca->port->subnet)
            rail->models[i] = hca;
        return;
    }
    *APPEND(rail->model_kinds, count) = node->kind;
    *APPEND(rail->models, rail->model_count) = hca;
}

static void assign_node(struct campaign *c, const struct node *node)
{
    static match_fn *const ways[] = {match_slot, match_subnet, match_name, match_leftover};

    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        for (size_t i = 0; i < node->hca_count; i++) {
            struct hca *hca = &node->hcas[i];
            size_t rail = needs_rail(hca) ? sole_match(c, node, hca, ways[way]) : NONE;

            if (rail != NONE)
                join(c, node, hca, rail);
        }
    }
    for (size_t i = 0; i < node->hca_count; i++) {
        struct hca *hca = &node->hcas[i];

        if (needs_rail(hca) && c->rail_count < RAILS_MAX) {
            *APPEND(c->rails, c->rail_count) = (struct rail){hca->label, hca->port->link_layer};
            join(c, node, hca, c->rail_count - 1);
        } else if (needs_rail(hca) && hca->use == USE_READY) {
            hca->use = USE_UNTESTABLE;
            hca->reason = "the fleet has more than 256 different rails";
        }
    }
}

/* Whole nodes go first, since the names on a node that lacks a card may have shifted. */
static int compare_wholeness(const void *x, const void *y)
{
    const struct node *a = *(const struct node *const *)x, *b = *(const struct node *const *)y;

    if (a->hca_count != b->hca_count)
        return a->hca_count > b->hca_count ? -1 : 1;
    return (a > b) - (a < b);
}

void rails_assign(struct campaign *c)
{
    const struct node **sorted = NULL;
    size_t count = 0;

    for (size_t i = 0; i < c->node_count; i++)
        if (c->nodes[i].state == NODE_PRESENT)
            *APPEND(sorted, count) = &c->nodes[i];
    array_sort(sorted, count, sizeof(void *), compare_wholeness);
    for (size_t i = 0; i < count; i++)
        assign_node(c, sorted[i]);
    free(sorted);
}
