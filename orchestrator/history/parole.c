#include "history/parole.h"

#include <stdlib.h>

static bool is_meant(const struct roster_exclusion *x, const struct node_card *card)
{
    if (x->port && x->port != card->port)
        return false;
    if (x->guid)
        return text_equal(x->guid, card->guid);
    return x->pci ? text_equal(x->pci, card->pci) : label_is_of(x->hca, card->name);
}

/* The worst status among the ports that it covers; unused ports of a card in use do not count. */
static enum hca_status rate_card(const struct campaign_node *visit,
                                 const struct roster_exclusion *x)
{
    enum hca_status worst = HCA_UNUSED;

    for (size_t i = 0; i < visit->card_count; i++) {
        enum hca_status status = visit->cards[i].status;

        if (!is_meant(x, &visit->cards[i]) || status == HCA_UNUSED)
            continue;
        if (status > HCA_GOOD || worst == HCA_UNUSED || worst == HCA_GOOD)
            worst = worst > HCA_GOOD && worst > status ? worst : status;
    }
    return worst;
}

static void add_note(const struct campaign_node *visit, const struct roster_exclusion *x,
                     struct strings *notes)
{
    enum hca_status card = x->hca ? rate_card(visit, x) : HCA_UNTESTED;
    const char *status = x->hca ? hca_status_names[card] : node_status_names[visit->status];
    char *target = xasprintf("%s%s%s", x->node, x->hca ? ":" : "", x->hca ? x->hca : "");

    if (x->hca ? card == HCA_GOOD : visit->status == NODE_GOOD)
        strings_addf(notes, "%s passed, so its exclusion can go: railcheck exclude clear %s",
                     target, target);
    else if (x->hca ? card > HCA_GOOD : visit->status >= NODE_SUSPECT)
        strings_addf(notes, "%s is still %s; keep its exclusion", target, status);
    else
        strings_addf(notes, "%s was not measured; keep its exclusion, unless it was replaced",
                     target);
    free(target);
}

int parole_consider(struct db *db, const struct side *now, const struct roster *roster,
                    struct strings *notes, struct error *err)
{
    for (size_t n = 0; n < roster->node_count; n++) {
        const struct roster_node *node = &roster->nodes[n];
        struct campaign_node *visit = node->exclusion_count ? side_named(now, node->id) : NULL;

        if (!visit || visit->spare)
            continue;
        if (campaign_node_fill(db, visit, UNKNOWN, err) < 0)
            return -1;
        for (size_t i = 0; i < node->exclusion_count; i++)
            add_note(visit, &node->exclusions[i], notes);
        campaign_node_empty(visit);
    }
    return 0;
}
