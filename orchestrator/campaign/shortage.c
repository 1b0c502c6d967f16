#include "campaign/shortage.h"

#include "campaign/output.h"
#include "campaign/rounds.h"
#include "campaign/verdicts.h"
#include "common/number_text.h"

static bool is_short(const struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];

    return node->short_rails && node->short_rails < (size_t)c->settings->rails &&
           !node_is_spare(c, place) && !needs_are_met(c, place) && node->condemned == NODE_GOOD &&
           node->accused == NODE_GOOD &&
           node_count_rails(c, place, NULL) >= (size_t)c->settings->rails;
}

void shortage_draw(struct campaign *c)
{
    for (size_t a = 0; a < c->node_count && !c->stopped; a++) {
        size_t b = c->nodes[a].short_with;
        struct finding *finding;

        if (!is_short(c, a) || !is_short(c, b))
            continue;
        finding = finding_make(c->arena, FINDING_AMBIGUOUS, SEVERITY_FAULT, a, NULL,
                               "have %s in common, and --rails asks for %d",
                               counted(c->nodes[a].short_rails, "rail").text, c->settings->rails);
        finding->peer = b;
        finding->demand.check = CHECK_RDMA;
        finding_add_part(finding, a, NONE);
        finding_add_part(finding, b, NONE);
        strings_add(&finding->evidence,
                    "each has enough rails of its own, but they are not the same rails");
        finding_advise(finding, "mend the rails that the warnings on these nodes name");
        finding_file_verdict(c, finding);
        c->nodes[b].short_rails = 0;
    }
}
