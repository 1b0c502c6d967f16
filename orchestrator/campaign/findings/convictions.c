#include "campaign/findings/convictions.h"

#include <math.h>

#include "campaign/evidence/cards.h"
#include "campaign/evidence/past.h"
#include "campaign/findings/phrases.h"
#include "campaign/preflight/optics.h"
#include "common/number_text.h"

#define HELD_BY_LOAD "is slow with all rails loaded, and fast alone"

enum {
    PARTNERS_NAMED = 4
};

static const struct {
    enum finding_kind kind;
    enum cause cause;
    const char *advice;
} troubles[] = {
    [TROUBLE_LOSS] = {FINDING_ERRORS, CAUSE_LOSS,
                      "check the cable and transceivers, and the drops of its switch port"},
    [TROUBLE_LATENCY] =
        {FINDING_SLOW, CAUSE_LATENCY,
         "check the queues of its switch port, its FEC mode and its PCIe power saving"},
    [TROUBLE_SLOW] = {FINDING_SLOW, CAUSE_UNKNOWN,
                      "check the cable, transceiver, switch port and slot"},
    [TROUBLE_DEAD] = {FINDING_NO_TRAFFIC, CAUSE_UNKNOWN, "check the cable and switch port"},
    [TROUBLE_CORRUPT] = {FINDING_CORRUPT, CAUSE_UNKNOWN,
                         "take the node out of use; test the memory, and replace the card"},
};

static bool is_convicted(const struct end *end)
{
    return end->verdict.standing == STANDING_CONVICTED;
}

static bool counts(const struct result *result, const struct end *end)
{
    return cards_is_charged(result, end, end->verdict.trouble);
}

/* Its latest failure of that trouble which counts, or else its latest. */
static const struct result *example_of(const struct end *end, enum trouble trouble)
{
    const struct result *any = NULL;

    for (size_t i = end->result_count; i; i--) {
        if (cards_is_charged(end->results[i - 1], end, trouble))
            return end->results[i - 1];
        if (!any && end->results[i - 1]->failed & aspects_of(trouble))
            any = end->results[i - 1];
    }
    return any;
}

/* ", only when it sends" or ", only when it receives", where the other direction passed; or "". */
static const char *direction_words(const struct end *end)
{
    bool failed[2] = {false, false}, other_passed = false;

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];

        if (!counts(result, end))
            continue;
        failed[0] |= result->failure ? result->failure->from != result_side(result, end)
                                     : (result_failed_for(result, end) & ASPECTS_RECEIVING) != 0;
        failed[1] |= result->failure ? result->failure->from == result_side(result, end)
                                     : (result_failed_for(result, end) & ASPECTS_SENDING) != 0;
        other_passed |= !result->failure || result->failure->one_way;
    }
    if (!other_passed || failed[0] == failed[1] || end->verdict.now_and_then)
        return "";
    return failed[1] ? ", only when it sends" : ", only when it receives";
}

/* Adds what the node's own facts and counters say, and returns the step that follows, or NULL. */
static const char *add_cause(const struct findings *f, const struct end *end,
                             struct finding *finding)
{
    const struct node_state *node = &f->e->nodes[end->node];
    const struct hca_state *port = &node->ports[end->port];
    const struct strings *poor = optics_troubles(f->arena, node->of, port->of);
    const struct pcie_link_facts *link =
        port->of->card->pcie_path_count ? port->of->card->pcie_path : NULL;
    const struct result *lossy = end->verdict.open_partners[TROUBLE_LOSS] > 1 ||
                                         (end->verdict.failed & ~end->verdict.passed & ASPECT_LOSS)
                                     ? example_of(end, TROUBLE_LOSS)
                                     : NULL;
    const char *oddity = preflight_port(f->e->preflight, end->node, port->of)->oddity;

    if (link && link->width < link->max_width && end->verdict.trouble == TROUBLE_SLOW) {
        strings_addf(&finding->evidence, "likely cause: its PCIe link is x%d of x%d", link->width,
                     link->max_width);
        finding->cause = CAUSE_PCIE;
        return "reseat the card";
    }
    if (port->errors || poor->count) {
        strings_addf(&finding->evidence, "likely cause: %s (%s)",
                     port->errors ? "errors on its link" : "a poor link",
                     port->errors ? port->errors : poor->items[0]);
        finding->cause = CAUSE_CABLE;
        return "clean or replace the cable and transceivers";
    }
    if (lossy && end->verdict.trouble != TROUBLE_LOSS) {
        strings_addf(&finding->evidence, "likely cause: lost packets (%s)", lossy->losses);
        finding->cause = CAUSE_LOSS;
        return troubles[TROUBLE_LOSS].advice;
    }
    if (oddity)
        strings_addf(&finding->evidence, "likely cause: %s", oddity);
    return oddity ? "make it like its peers" : NULL;
}

static const char *add_ping(const struct end *end, struct finding *finding)
{
    for (size_t i = 0; i < end->result_count && end->verdict.trouble == TROUBLE_DEAD &&
                       !end->verdict.now_and_then;
         i++) {
        if (end->results[i]->ping_passed) {
            strings_add(&finding->evidence, "ping passes on this rail, so the link itself works");
            return "check the RoCE settings (GID, ToS, PFC) and the firmware";
        }
    }
    return NULL;
}

static void advise(const struct findings *f, const struct end *end, struct finding *finding)
{
    const char *step, *pci;

    if (!end_is_rdma(f->e, end)) {
        finding_advise(finding, "check the address, routes, MTU and firewall of %s",
                       end->netdev->name);
        return;
    }
    if (end->verdict.leaf_in_doubt && !end->leaf)
        strings_add(&finding->evidence, "other ports of this rail fail too, and may share a switch "
                                        "with it; give switch groups to tell");
    else if (end->verdict.leaf_in_doubt)
        strings_addf(&finding->evidence,
                     "no other node has passed under %s, so that switch may be the cause as well",
                     end->leaf->name);
    step = add_cause(f, end, finding);
    step = step ? step : add_ping(end, finding);
    pci = end_port(f->e, end)->card->pci;
    finding_advise(finding, "%s%s%s",
                   step && end->verdict.trouble != TROUBLE_CORRUPT
                       ? step
                       : troubles[end->verdict.trouble].advice,
                   pci ? "; it is at PCI " : "", pci ? pci : "");
}

/* Adds the failures that convict the end, the passes of those partners, and the likely cause. */
static void add_evidence(const struct findings *f, const struct end *end, struct finding *finding)
{
    struct strings *failed = arena_list(f->arena), *passed = arena_list(f->arena);
    enum trouble trouble = end->verdict.trouble;
    const struct result *example = example_of(end, trouble);
    struct symptom_words words = phrases_of(f, example, trouble);
    struct partners partners = {0};
    size_t failures = 0;
    bool all_passed = true;

    for (size_t i = 0; i < end->result_count; i++) {
        const struct result *result = end->results[i];
        const struct end *partner = result_partner(result, end);

        failures += counts(result, end);
        if (!counts(result, end) || !partners_add(&partners, partner) ||
            partners.count > PARTNERS_NAMED)
            continue;
        strings_add(failed, phrases_partner(f, partner, phrases_of(f, result, trouble).gbps));
        strings_add(passed,
                    phrases_partner(f, partner, phrases_pass_gbps(past_last_pass(partner))));
        all_passed = all_passed && past_last_pass(partner);
    }
    strings_addf(&finding->evidence, "%s failed with %s%s: %s", words.test,
                 arena_join(f->arena, failed), direction_words(end), words.error);
    strings_addf(&finding->evidence, "each %s with others: %s",
                 all_passed ? "passed" : "did better", arena_join(f->arena, passed));
    if (end->verdict.now_and_then)
        strings_addf(&finding->evidence, "that was in %zu of its %zu connections", failures,
                     end->result_count);
    if (end->verdict.beyond_chance && end->verdict.trouble != TROUBLE_CORRUPT)
        strings_addf(&finding->evidence, "the odds against chance are 10^%d to 1",
                     (int)log10(end->verdict.odds));
    if (end->alone)
        strings_addf(&finding->evidence, "with no other rail loaded it gave %s Gb/s",
                     figure(end->alone_gbps).text);
    advise(f, end, finding);
    phrases_add_logs(f, example, finding);
}

static bool blames_host(const struct end *end)
{
    return is_convicted(end) && end->verdict.trouble == TROUBLE_SLOW &&
           end->alone == MEASUREMENT_PASS;
}

static void add_part(const struct findings *f, struct finding *finding, const struct end *end)
{
    int load = finding->demand.load;

    filing_name_end(f, finding, end);
    for (size_t i = 0; i < end->result_count; i++) {
        if (!counts(end->results[i], end))
            continue;
        filing_demand(f, finding, end->results[i]);
        if (blames_host(end) && finding->demand.load < 2)
            finding->demand.load = end->results[i]->load;
    }
    if (end->alone == MEASUREMENT_FAIL) /* It is as slow with no other load. */
        finding->demand.load = load;
    if (end->verdict.now_and_then)
        finding->demand.connections = cards_retests_after(end->verdict.trouble);
}

/* With no `hca` it stands for all convicted rails, or for those that the host holds back. */
static void file(struct findings *f, const struct end *end, const char *hca, const char *message)
{
    const struct node_state *node = &f->e->nodes[end->node];
    enum trouble trouble = end->verdict.trouble;
    bool whole = !hca && end_is_rdma(f->e, end);
    struct finding *finding =
        finding_make(f->arena, troubles[trouble].kind, filing_severity(f, end, trouble), end->node,
                     hca, "%s", message);

    finding->cause = troubles[trouble].cause;
    /* A rail that is lossy or late still reaches its gates. */
    if ((trouble < TROUBLE_SLOW && !example_of(end, trouble)->over_limit) ||
        (end->verdict.leaf_in_doubt && !blames_host(end)))
        finding->harm = HARM_POSSIBLE;
    add_evidence(f, end, finding);
    for (const struct end *other = node->ends; other < node->ends + node->end_count; other++) {
        if (other != end && !(whole && end_is_rdma(f->e, other) && is_convicted(other) &&
                              (blames_host(other) || !blames_host(end))))
            continue;
        add_part(f, finding, other);
        filing_accuse_port(
            f, other, blames_host(other) || finding->harm == HARM_POSSIBLE ? HCA_SUSPECT : HCA_BAD);
    }
    if (blames_host(end))
        finding_advise(
            finding,
            hca ? "check its slot, its power and its cooling, and what shares its PCIe link"
                : "look for a shared PCIe link, ACS, the IOMMU or slow memory; the cards work");
    else if (whole)
        finding_advise(finding,
                       "look at what its rails share: driver, network settings, PCIe, the switch");
    filing_add_verdict(f, finding);
}

static const char *describe(const struct findings *f, const struct end *end)
{
    enum trouble trouble = end->verdict.trouble;
    const char *words = phrases_trouble(f, example_of(end, trouble), trouble);

    return end->verdict.now_and_then ? arena_text(f->arena, "%s now and then", words) : words;
}

void convictions_draw(struct findings *f, size_t place)
{
    const struct evidence *e = f->e;
    const struct node_state *node = &e->nodes[place];
    const struct end *gravest = NULL, *in_host = NULL, *last = END_OF(node->ends, node->end_count);
    size_t convicted = 0, others = 0;
    struct strings *held = NULL;

    for (const struct end *end = node->ends; end < last; end++) {
        if (!end_is_rdma(e, end) || end->verdict.standing == STANDING_FABRIC)
            continue;
        others += !is_convicted(end) && end->verdict.standing != STANDING_OUT;
        convicted += is_convicted(end);
        if (is_convicted(end) &&
            (!gravest || end->verdict.trouble > gravest->verdict.trouble || blames_host(gravest)))
            gravest = end;
    }
    for (const struct end *end = node->ends; end < last; end++) {
        if (blames_host(end) && end->held_apart) {
            file(f, end, end_label(e, end), HELD_BY_LOAD);
        } else if (blames_host(end)) {
            in_host = end;
            held = held ? held : arena_list(f->arena);
            strings_add(held, end_label(e, end));
        } else if (is_convicted(end) && (!end_is_rdma(e, end) || others || convicted == 1)) {
            file(f, end, end_label(e, end), describe(f, end));
        }
    }
    if (convicted > 1 && !others && !blames_host(gravest))
        file(f, gravest, NULL, arena_text(f->arena, "%s on every rail", describe(f, gravest)));
    else if (in_host && held->count == 1)
        file(f, in_host, end_label(e, in_host), HELD_BY_LOAD);
    else if (in_host)
        file(f, in_host, NULL,
             arena_text(f->arena, "is slow on %s with all rails loaded, and fast on each alone",
                        arena_fold(f->arena, held)));
}
