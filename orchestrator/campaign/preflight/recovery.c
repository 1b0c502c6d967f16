#include "campaign/preflight/recovery.h"

#include "campaign/fleet/exclusions.h"

void recovery_judge(struct preflight *p, size_t node)
{
    const struct node_facts *facts = &p->fleet->nodes[node].report->facts;

    for (size_t i = 0; i < facts->bare_card_count; i++) {
        const struct bare_card_facts *card = &facts->bare_cards[i];
        struct finding *finding;

        if (!card->flash_recovery ||
            exclusions_cover_absence(p->fleet, node, NONE, NULL, card->pci))
            continue;
        finding = finding_make(p->arena, FINDING_MISSING, preflight_severity(p, node), node, NULL,
                               "has a card in flash recovery mode");
        strings_addf(&finding->evidence,
                     "the card at %s has no working firmware, so no RDMA device", card->pci);
        finding_advise(finding, "burn its firmware again, or replace the card");
        preflight_file(p, finding);
    }
}
