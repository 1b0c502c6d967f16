/*
 * A node without a partner sends from each HCA to its next. Rails often have no path to each other,
 * so where that fails the HCA is looped to itself, and only a failure of that is held against it.
 */
#include "campaign/demands.h"
#include "campaign/output.h"
#include "campaign/pair.h"

static struct end *next_of_its_layer(const struct campaign *c, const struct node *node, size_t at)
{
    for (size_t step = 1; step < node->end_count; step++) {
        struct end *end = &node->ends[(at + step) % node->end_count];

        if (end_is_rdma(c, end) &&
            end_hca(c, end)->port->link_layer == end_hca(c, &node->ends[at])->port->link_layer)
            return end;
    }
    return &node->ends[at];
}

void loopback_plan(struct campaign *c, size_t place)
{
    const struct node *node = &c->nodes[place];
    struct pair *pair = NULL;

    for (size_t i = 0; i < node->end_count; i++) {
        if (!end_is_rdma(c, &node->ends[i]))
            continue;
        pair = pair ? pair : pair_plan(c, place, place, PURPOSE_LOOPBACK);
        pair_add_leg(pair, &node->ends[i], next_of_its_layer(c, node, i))->wanted = true;
    }
    if (pair)
        output_note(c,
                    "%s had no partner, so its HCAs were looped back: that does not prove its "
                    "cables, its switch ports or its speed with another node",
                    node_id(c, place));
}

static void turn_inwards(struct campaign *c, struct leg *leg)
{
    output_note(c, "%s could not reach %s at speed, which is normal where rails are kept apart",
                end_label(c, leg->ends[0]), end_label(c, leg->ends[1]));
    leg->ends[1] = leg->ends[0];
    leg->trial->attempts = 0;
}

bool loopback_choose(struct campaign *c, struct pair *pair)
{
    bool any = false;

    for (size_t i = 0; i < pair->leg_count && pair->attempt < c->settings->attempts; i++) {
        struct leg *leg = &pair->legs[i];

        if (leg->state == LEG_FAILED && leg->ends[0] != leg->ends[1] &&
            leg->trial->trouble != TROUBLE_CORRUPT)
            turn_inwards(c, leg);
        leg->due = leg->state == LEG_UNRUN ? pair->attempt == 0
                                           : leg->state == LEG_FAILED && leg->trial->attempts < 2;
        any |= leg->due;
    }
    return any;
}

void loopback_conclude(struct campaign *c, const struct pair *pair)
{
    for (size_t i = 0; i < pair->leg_count; i++) {
        const struct leg *leg = &pair->legs[i];
        struct finding *finding;

        if (!leg->trial || (leg->trial->trouble != TROUBLE_CORRUPT &&
                            (leg->state != LEG_FAILED || leg->trial->attempts < 2)))
            continue;
        finding = finding_make(c->arena, FINDING_AMBIGUOUS, SEVERITY_FAULT, pair->nodes[0],
                               end_label(c, leg->ends[0]),
                               "fails in a loopback, and there is no partner to confirm it");
        strings_addf(&finding->evidence, "%s to %s: %s", test_name(leg->trial->test),
                     end_label(c, leg->ends[1]), leg->problem);
        demands_add_end(c, finding, leg->ends[0]);
        demands_add_trial(c, finding, leg->trial);
        finding_advise(finding, "run again with at least two other nodes");
        finding_file(c, finding);
    }
}
