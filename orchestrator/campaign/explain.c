#include "campaign/evidence.h"
#include "campaign/output.h"
#include "campaign/preflight/optics.h"
#include "campaign/verdicts.h"
#include "common/number_text.h"

enum {
    PARTNERS_NAMED = 4
};

const char *explain_trouble(struct campaign *c, const struct end *end, enum trouble trouble)
{
    static const char *const of_rdma[] = {[TROUBLE_SLOW] = "is slow",
                                          [TROUBLE_DEAD] = "carries no traffic",
                                          [TROUBLE_CORRUPT] = "delivers wrong bytes"};
    const struct lane *lane = end_lane(c, end);

    if (lane->check == CHECK_RDMA)
        return of_rdma[trouble];
    if (end->trial_count && end_last_trial(end)->test == TEST_PING_MTU)
        return arena_text(c->arena, "drops full-size packets on %s", lane->name);
    return arena_text(c->arena, "%s %s on %s", trouble == TROUBLE_SLOW ? "is slow in" : "fails",
                      check_names[lane->check], lane->name);
}

static const char *test_words(const struct trial *trial)
{
    enum check check = test_check(trial->test);

    return check != CHECK_RDMA && check_rows[check].traffic != TRAFFIC_RAIL_TOOL
               ? check_names[check]
               : test_name(trial->test);
}

const char *explain_trial(struct campaign *c, const struct trial *trial, const struct end *end)
{
    const char *partner = node_id(c, trial_partner(trial, end)->node);
    const char *result =
        trial->gbps > 0 ? arena_text(c->arena, "gave %s Gb/s", figure(trial->gbps).text) : "failed";

    return arena_text(c->arena, "%s of %s with %s %s in round %d: %s", test_words(trial),
                      node_id(c, end->node), partner, result, trial->round, trial->error);
}

static const char *partner_words(struct campaign *c, const struct end *partner, double gbps)
{
    if (gbps > 0)
        return arena_text(c->arena, "%s (%s Gb/s)", node_id(c, partner->node), figure(gbps).text);
    return node_id(c, partner->node);
}

void explain_pass(struct campaign *c, const struct end *end, struct finding *finding)
{
    const struct pass *pass = &end->passes[0];

    if (pass->round)
        strings_addf(&finding->evidence, "%s passed with %s in round %d", node_id(c, end->node),
                     partner_words(c, pass->partner, pass->gbps[0]), pass->round);
    else
        strings_addf(&finding->evidence, "%s has passed with nobody", node_id(c, end->node));
}

void explain_logs(struct campaign *c, const struct trial *trial, struct finding *finding)
{
    for (int side = 0; side < 2 && trial->trouble == TROUBLE_DEAD; side++)
        if (trial->logs[side])
            strings_addf(&finding->evidence, "log of %s: %s", node_id(c, trial->ends[side]->node),
                         trial->logs[side]);
}

/* "when it sends" or "when it receives", where the other direction was seen to pass; or "". */
static const char *direction_words(const struct campaign *c, const struct end *end)
{
    bool failed[2] = {false, false}, other_passed = false;

    for (size_t i = 0; i < end->trial_count; i++) {
        const struct trial *trial = end->trials[i];

        if (!evidence_counts_against(c, trial, end) || trial->from == UNKNOWN)
            continue;
        failed[trial->from == trial_side(trial, end)] = true;
        other_passed |= trial->one_way;
    }
    if (!other_passed || failed[0] == failed[1])
        return "";
    return failed[1] ? ", only when it sends" : ", only when it receives";
}

/* Adds what the node's own facts say, and returns the step that follows from it, or NULL. */
static const char *add_cause(struct campaign *c, const struct end *end, struct finding *finding)
{
    const struct hca *hca = end_hca(c, end);
    const struct strings *poor = optics_troubles(c->arena, &c->fleet->nodes[end->node], hca->of);
    const struct pcie_link_facts *link = hca->card->pcie_path_count ? hca->card->pcie_path : NULL;

    if (link && link->width < link->max_width && end->trouble == TROUBLE_SLOW) {
        strings_addf(&finding->evidence, "likely cause: its PCIe link is x%d of x%d", link->width,
                     link->max_width);
        finding->cause = CAUSE_PCIE;
        return "reseat the card";
    }
    if (hca->errors || poor->count) {
        strings_addf(&finding->evidence, "likely cause: %s (%s)",
                     hca->errors ? "errors on its link" : "a poor link",
                     hca->errors ? hca->errors : poor->items[0]);
        finding->cause = CAUSE_CABLE;
        return "clean or replace the cable and transceivers";
    }
    if (hca->oddity) {
        strings_addf(&finding->evidence, "likely cause: %s", hca->oddity);
        return "make it like its peers";
    }
    return NULL;
}

static const char *add_ping(const struct end *end, struct finding *finding)
{
    for (size_t i = 0; i < end->trial_count && end->trouble == TROUBLE_DEAD; i++) {
        if (end->trials[i]->ping == MEASUREMENT_PASS) {
            strings_add(&finding->evidence, "ping passes on this rail, so the link itself works");
            return "check the RoCE settings (GID, ToS, PFC) and the firmware";
        }
    }
    return NULL;
}

static void advise(struct campaign *c, const struct end *end, struct finding *finding)
{
    static const char *const by_trouble[] = {
        [TROUBLE_SLOW] = "check the cable, transceiver, switch port and slot",
        [TROUBLE_DEAD] = "check the cable and switch port",
        [TROUBLE_CORRUPT] = "take the node out of use; test the memory, and replace the card",
    };
    const struct hca *hca = end_hca(c, end);
    const char *step;

    if (!end_is_rdma(c, end)) {
        finding_advise(finding, "check the address, routes, MTU and firewall of %s",
                       end->netdev->name);
        return;
    }
    step = add_cause(c, end, finding);
    step = step ? step : add_ping(end, finding);
    finding_advise(finding, "%s%s%s",
                   step && end->trouble != TROUBLE_CORRUPT ? step : by_trouble[end->trouble],
                   hca->card->pci ? "; it is at PCI " : "", hca->card->pci ? hca->card->pci : "");
}

void explain_conviction(struct campaign *c, const struct end *end, struct finding *finding)
{
    struct strings *failed = arena_list(c->arena), *passed = arena_list(c->arena);
    const struct trial *shown = end_last_trial(end);
    bool all_passed = true;

    for (size_t i = 0; i < end->trial_count && failed->count < PARTNERS_NAMED; i++) {
        const struct trial *trial = end->trials[i];
        const struct end *partner = trial_partner(trial, end);
        const char *good = partner_words(c, partner, partner->passes[0].gbps[0]);

        if (!evidence_counts_against(c, trial, end) || strings_contain(passed, good))
            continue;
        strings_add(failed, partner_words(c, partner, trial->gbps));
        strings_add(passed, good);
        all_passed = all_passed && partner->passes[0].round;
        shown = trial->trouble == end->trouble ? trial : shown;
    }
    strings_addf(&finding->evidence, "%s failed with %s%s: %s", test_words(shown),
                 arena_join(c->arena, failed), direction_words(c, end), shown->error);
    strings_addf(&finding->evidence, "each %s with others: %s",
                 all_passed ? "passed" : "did better", arena_join(c->arena, passed));
    if (end->alone && end->alone_gbps > 0)
        strings_addf(&finding->evidence, "with no other rail loaded it gave %s Gb/s",
                     figure(end->alone_gbps).text);
    advise(c, end, finding);
    explain_logs(c, shown, finding);
}
