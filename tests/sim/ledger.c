/* Keeps what the campaign records, and holds each record against the invariants. */
#include <stdlib.h>
#include <string.h>

#include "tests/sim/sim.h"

/* It reads the text, so that the sanitizer sees a record that has outlived it. */
static bool has_words(const char *text)
{
    return text && *text;
}

static struct sim_hca *hca_at(struct sim *sim, size_t node, size_t index)
{
    return &sim->nodes[node].hcas[sim->nodes[node].rail_of[index]];
}

static void occupy(struct sim *sim, size_t number, bool enters)
{
    const struct sim_pair *pair = &sim->pairs[number];
    struct sim_group *a = sim_group_of(sim, pair->nodes[0]), *b = sim_group_of(sim, pair->nodes[1]);

    if (!enters && sim->nodes[pair->nodes[0]].pair != number + 1)
        return;
    sim_require(sim,
                !enters || !(sim->nodes[pair->nodes[0]].pair || sim->nodes[pair->nodes[1]].pair),
                "a node is in one pair at a time");
    sim->nodes[pair->nodes[0]].pair = sim->nodes[pair->nodes[1]].pair = enters ? number + 1 : 0;
    for (int side = 0; side < 2 && a != b; side++) {
        struct sim_group *group = side ? b : a;

        group->crossing_now += enters ? 1 : (size_t)-1;
        group->crossings += enters;
    }
}

static void take_attempt(struct sim *sim, const struct attempt_record *attempt)
{
    struct sim_pair *pair = &sim->pairs[attempt->pair];
    char *rails = strings_join(attempt->rails, ","),
         *excluded = strings_join(attempt->excluded, ",");

    if (attempt->number == 1)
        occupy(sim, attempt->pair, true);
    strings_addf(&pair->attempts, "%s%s%s", rails, *excluded ? " -" : "", excluded);
    sim_require(sim,
                (size_t)attempt->number == pair->attempts.count &&
                    attempt->number <= sim->settings.attempts,
                "attempts count up, to at most --attempts");
    free(rails);
    free(excluded);
}

static void count_failure(struct sim *sim, struct sim_hca *hca)
{
    if (hca->failures++ == 0)
        hca->first_failure_round = sim->rounds;
}

static void take_measurement(struct sim *sim, const struct measurement_record *m)
{
    sim_require(sim, (m->status == MEASUREMENT_PASS) == !has_words(m->error),
                "what did not pass says why");
    for (int side = 0; side < 2 && test_check(m->test) == CHECK_RDMA; side++) {
        struct sim_hca *hca = hca_at(sim, m->node[side], m->hca[side]);

        hca->congested += json_is_true(json_object_get(m->figures, "congested"));
        hca->passes += m->status == MEASUREMENT_PASS;
        /* To fail with a bad partner is no symptom of a bottleneck. */
        if (m->status == MEASUREMENT_FAIL && (!sim->nodes[m->node[side]].bottleneck ||
                                              !hca_at(sim, m->node[!side], m->hca[!side])->fault))
            count_failure(sim, hca);
    }
}

static void note_conviction(struct sim *sim, const struct finding *finding)
{
    struct sim_node *node = &sim->nodes[finding->node];
    /* Without --rails, a warning is of a rail that passed the gates. */
    bool failed = node->tcp_slow || sim->spec.networks ||
                  (finding->severity == SEVERITY_WARNING && sim->settings.rails <= 0);

    for (size_t i = 0; i < node->report.facts.hca_count; i++) {
        struct sim_hca *hca = hca_at(sim, finding->node, i);

        if (finding->hca && strcmp(finding->hca, node->report.facts.hcas[i].name) != 0)
            continue;
        failed |= hca->failures >= 2;
        hca->named_round = hca->named_round ? hca->named_round : sim->rounds;
    }
    sim_require(sim, failed, "nothing is convicted that has not failed more than once");
}

static void take_finding(struct sim *sim, const struct finding *finding, bool verdict)
{
    struct finding copy = *finding;

    sim_require(sim, finding->message && finding->evidence.count && finding->advice,
                "a finding has a message, evidence and advice");
    if (finding->kind <= FINDING_CORRUPT && finding->node != NONE && !sim->settings.passive)
        note_conviction(sim, finding);
    copy.hca = xstrdup(finding->hca);
    copy.message = xstrdup(finding->message);
    copy.advice = xstrdup(finding->advice);
    copy.parts = xcalloc(finding->part_count, sizeof *copy.parts);
    for (size_t i = 0; i < finding->part_count; i++)
        copy.parts[i] = finding->parts[i];
    copy.evidence = (struct strings){0};
    strings_add_all(&copy.evidence, &finding->evidence);
    *APPEND(sim->findings, sim->finding_count) = copy;
    if (verdict)
        return;
    sim->findings[sim->finding_count - 1] = sim->findings[sim->standing_count];
    sim->findings[sim->standing_count++] = copy;
}

void sim_drop_findings(struct sim *sim, size_t from)
{
    while (sim->finding_count > from) {
        struct finding *finding = &sim->findings[--sim->finding_count];

        free(finding->hca);
        free(finding->message);
        free(finding->advice);
        free(finding->parts);
        strings_free(&finding->evidence);
    }
}

static void take_status(struct sim *sim, const struct status_record *status)
{
    struct sim_hca *hca;

    sim_require(sim, !status->reason || has_words(status->reason), "a reason has words");
    if (status->hca == NONE) {
        sim->nodes[status->node].status = status->node_status;
        return;
    }
    hca = hca_at(sim, status->node, status->hca);
    hca->status = status->hca_status;
    sim_require(sim, hca->status != HCA_GOOD || hca->passes, "no HCA is good without a pass");
}

static void take_end(struct sim *sim, struct campaign_end outcome)
{
    enum campaign_status status;
    size_t faults = 0;

    sim->ended = true;
    sim->outcome = outcome;
    for (size_t i = 0; i < sim->finding_count; i++)
        faults += sim->findings[i].severity >= sim->settings.fail_on;
    sim->status = status = campaign_status_of(outcome, faults);
    sim_require(sim, !outcome.interrupted || (sim->stop_at_ms && !sim->stop_is_deadline),
                "only a signal interrupts it");
    for (size_t i = 0; status == CAMPAIGN_PASS && !sim->settings.passive && i < sim->spec.nodes;
         i++)
        sim_require(sim,
                    sim->roster.nodes[i].spare || sim->roster.nodes[i].partner ||
                        !roster_node_is_visited(&sim->roster.nodes[i], &sim->settings) ||
                        sim->nodes[i].status == NODE_GOOD || sim->nodes[i].status == NODE_SUSPECT,
                    "it passes only when every node was tested");
}

static void take_record(struct sim *sim, const struct record *r)
{
    switch (r->kind) {
    case RECORD_PAIR:
        sim_require(sim, r->pair.pair == sim->pair_count, "pairs are numbered in order");
        *APPEND(sim->pairs, sim->pair_count) =
            (struct sim_pair){{r->pair.a, r->pair.b}, r->pair.round, r->pair.retest};
        break;
    case RECORD_PAIR_END:
        sim_require(sim, (r->pair.status == PAIR_PASS) == !has_words(r->pair.reason),
                    "a pair that did not pass says why");
        sim->pairs[r->pair.pair].status = r->pair.status;
        occupy(sim, r->pair.pair, false);
        break;
    case RECORD_ATTEMPT:
        sim->rounds = sim->pairs[r->attempt.pair].round;
        take_attempt(sim, &r->attempt);
        break;
    case RECORD_MEASUREMENT:
        take_measurement(sim, &r->measurement);
        break;
    case RECORD_REGRADE:
        for (int side = 0; side < 2; side++)
            count_failure(sim, &sim->nodes[sim->pairs[r->regrade.pair].nodes[side]]
                                    .hcas[sim->nodes[r->regrade.node].rail_of[r->regrade.hca]]);
        break;
    case RECORD_EXCLUSION:
        sim_require(sim, has_words(r->exclusion.reason), "an exclusion says why");
        strings_addf(&sim->exclusions, "n%zu %s", r->exclusion.node,
                     sim->nodes[r->exclusion.node].report.facts.hcas[r->exclusion.hca].name);
        break;
    case RECORD_FINDING:
    case RECORD_VERDICT:
        take_finding(sim, r->finding, r->kind == RECORD_VERDICT);
        break;
    case RECORD_VERDICTS:
        sim_drop_findings(sim, sim->standing_count);
        break;
    case RECORD_STATUS:
        take_status(sim, &r->status);
        break;
    case RECORD_NOTE:
        strings_add(&sim->notes, r->note);
        break;
    case RECORD_SURVEY:
        sim->next_survey = r->next_survey;
        break;
    case RECORD_END:
        take_end(sim, r->end);
        break;
    default:
        break;
    }
}

void sim_take_records(struct sim *sim, const struct actions *actions)
{
    for (size_t i = 0; i < actions->record_count; i++) {
        sim_require(sim, !sim->ended, "nothing is recorded after the end");
        take_record(sim, &actions->records[i]);
    }
}

char *sim_findings(const struct sim *sim)
{
    struct strings lines = {0};
    char *joined;

    for (size_t i = 0; i < sim->finding_count; i++) {
        const struct finding *f = &sim->findings[i];

        strings_addf(
            &lines, "%s %s%s%s%s%s%s%s", severity_names[f->severity], finding_kind_names[f->kind],
            f->node == NONE ? "" : " ", f->node == NONE ? "" : sim->roster.nodes[f->node].id,
            f->peer == NONE ? "" : "+", f->peer == NONE ? "" : sim->roster.nodes[f->peer].id,
            f->hca ? " " : "", f->hca ? f->hca : "");
    }
    strings_sort(&lines);
    joined = strings_join(&lines, "; ");
    strings_free(&lines);
    return joined;
}
