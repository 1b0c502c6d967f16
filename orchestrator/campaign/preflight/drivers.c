#include "campaign/preflight/drivers.h"

enum {
    SLOTS_NAMED = 8
};

/* Where similar nodes have a rail in that slot, it has been reported as missing. */
static bool is_rail_elsewhere(const struct fleet *fleet, size_t kind, const char *pci)
{
    for (size_t rail = 0; rail < fleet->rail_count; rail++) {
        const struct census *census = fleet_census(fleet, kind, rail);

        if (census->active && census->holders * 2 >= census->nodes &&
            text_equal(census->model->card->pci, pci))
            return true;
    }
    return false;
}

void drivers_judge(struct preflight *p)
{
    struct strings *nodes = arena_list(p->arena), *slots = arena_list(p->arena);
    struct finding *finding;

    for (size_t n = 0; n < p->fleet->node_count; n++) {
        const struct fleet_node *node = &p->fleet->nodes[n];

        for (size_t i = 0; node->present && i < node->report->facts.bare_card_count; i++) {
            const struct bare_card_facts *card = &node->report->facts.bare_cards[i];

            if (!bare_card_lacks_driver(card) || p->fleet->roster->nodes[n].partner ||
                is_rail_elsewhere(p->fleet, node->kind, card->pci))
                continue;
            strings_add(nodes, fleet_node_id(p->fleet, n));
            if (slots->count < SLOTS_NAMED && !strings_contain(slots, card->pci))
                strings_add(slots, card->pci);
        }
    }
    if (!nodes->count)
        return;
    finding = finding_make(p->arena, FINDING_MISSING, SEVERITY_WARNING, NONE, NULL,
                           "a card has no RDMA driver on %s, and was not tested",
                           arena_fold(p->arena, nodes));
    finding->cause = CAUSE_DRIVER;
    strings_addf(&finding->evidence, "PCI lists it, at %s, and /sys/class/infiniband does not",
                 arena_join(p->arena, slots));
    finding_advise(finding,
                   "load mlx5_core and mlx5_ib there, and see dmesg if they refuse the card");
    preflight_file(p, finding);
}
