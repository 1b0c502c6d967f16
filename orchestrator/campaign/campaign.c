/* The course of a campaign: logins, then rounds until nothing is left to measure or explain. */
#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/live.h"
#include "campaign/output.h"
#include "campaign/prepare.h"
#include "campaign/probing.h"
#include "campaign/rounds.h"
#include "campaign/verdicts.h"

enum {
    FOLLOW_UPS_MAX = 24, /* rounds after one survey */
};

struct campaign *campaign_create(const struct settings *settings, const struct roster *roster)
{
    struct campaign *c = xcalloc(1, sizeof *c);

    *c = (struct campaign){
        .settings = settings,
        .roster = roster,
        .random = (uint64_t)settings->seed,
        .nodes = xcalloc(roster->node_count, sizeof *c->nodes),
        .node_count = roster->node_count,
        .awaited = roster->node_count,
        .fleet = fleet_create(settings, roster),
        .arena = xcalloc(1, sizeof *c->arena),
        .survey = roster->next_survey,
        .rerun_planned = xcalloc(roster->pair_count, sizeof *c->rerun_planned),
    };
    for (size_t i = 0; i < c->node_count; i++) {
        c->nodes[i] =
            (struct node){.in_service = UINT64_MAX, .condemned = NODE_GOOD, .accused = NODE_GOOD};
        if (!roster_node_is_visited(&roster->nodes[i], settings)) {
            c->nodes[i].state = NODE_GONE;
            c->awaited--;
        }
    }
    return c;
}

static void lose_node(struct campaign *c, size_t place, const struct node_loss *loss)
{
    struct node *node = &c->nodes[place];
    struct finding *finding =
        loss->unprovisioned
            ? finding_make(c->arena, FINDING_PROVISION, SEVERITY_WARNING, place, NULL,
                           "could not be provisioned: %s", loss->cause)
            : finding_make(c->arena, FINDING_UNREACHABLE, SEVERITY_WARNING, place, NULL, "%s: %s",
                           node->report ? "was lost" : "cannot be reached", loss->cause);

    node->state = NODE_GONE;
    if (!c->preflight)
        c->fleet->nodes[place].present = false;
    finding_add_log(finding, loss->log);
    finding_advise(finding, "%s", loss->advice);
    finding_file(c, finding);
    status_update_node(c, place);
}

static void conclude(struct campaign *c)
{
    c->ended = true;
    if (c->watched)
        passive_compare(c);
    others_conclude(c);
    soak_conclude(c);
    closing_conclude(c);
}

/* Suspects for whom there is no further partner may be convicted by two. Returns whether any is. */
static bool give_up_on_partners(struct campaign *c)
{
    bool any = false;

    for (size_t i = 0; i < 2 * c->trial_count; i++) {
        struct end *end = c->trials[i / 2]->ends[i % 2];

        if (end->standing == STANDING_SUSPECT && !end->exhausted &&
            c->nodes[end->node].state == NODE_PRESENT)
            any = end->exhausted = true;
    }
    return any;
}

static void plan_follow_ups(struct campaign *c)
{
    bool may = ++c->follow_ups <= FOLLOW_UPS_MAX;

    if (may)
        partners_plan(c);
    if (c->pair_count || !give_up_on_partners(c))
        return;
    evidence_weigh(c);
    if (may)
        partners_plan(c);
}

/* Follow-ups come before the next survey, so that it leaves convicted HCAs out. */
static void plan_round(struct campaign *c)
{
    c->first_pair += c->pair_count;
    c->pair_count = c->started = 0;
    if (c->round++) {
        median_review(c);
        evidence_weigh(c);
        plan_follow_ups(c);
    }
    if (c->pair_count == 0) {
        c->follow_ups = 0;
        survey_plan(c);
    }
    if (c->pair_count == 0 && c->round == 1) /* A rerun may have nodes but no pairs to repeat. */
        partners_plan(c);
    if (c->pair_count == 0) {
        conclude(c);
        return;
    }
    if (c->trial_count)
        verdicts_draw(c, false);
    status_update(c, false);
}

static void end_probing(struct campaign *c)
{
    probing_finish(c);
    prepare_lanes(c);
}

static void advance(struct campaign *c)
{
    size_t most = c->settings->max_pairs > 0 ? (size_t)c->settings->max_pairs : SIZE_MAX;

    if (c->probing && probing_go_on(c))
        return;
    if (c->probing)
        end_probing(c);
    if (c->settings->passive && !c->watched && !c->ended)
        c->running = passive_start(c);
    while (!c->ended) {
        while (c->started < c->pair_count && c->running < most)
            c->running += pair_start(c, c->pairs[c->started++]);
        if (c->running)
            return;
        if (c->watched)
            conclude(c);
        else
            plan_round(c);
    }
}

static struct pair *pair_of(const struct campaign *c, const struct job_result *result)
{
    return c->pairs[result->pair - c->first_pair];
}

static void take_result(struct campaign *c, const struct job_result *result)
{
    if (c->probing) {
        probing_take_result(c, result);
    } else if (c->watched) {
        passive_take_result(c, result);
        c->running--;
    } else if (!pair_take_result(c, pair_of(c, result), result)) {
        c->running--;
    }
}

static void stop(struct campaign *c, const struct event *event)
{
    const char *reason = event->reason;

    c->stopped = true;
    c->out_of_time = event->out_of_time;
    output_note(c, "the campaign was %s", reason);
    for (size_t i = 0; i < event->cut_short_count && !c->watched && !c->probing; i++)
        samples_judge(c, pair_of(c, event->cut_short[i]), event->cut_short[i]);
    if (c->awaited)
        probing_start(c);
    if (c->probing)
        end_probing(c);
    for (size_t i = 0; i < c->pair_count; i++)
        if (c->pairs[i])
            pair_end(c, c->pairs[i], reason);
    median_review(c);
    evidence_weigh(c);
    conclude(c);
}

static void apply(struct campaign *c, const struct event *event)
{
    bool awaited = event->kind <= EVENT_NODE_LOST && c->nodes[event->node].state == NODE_AWAITED;

    switch (event->kind) {
    case EVENT_NODE_READY:
        prepare_admit(c, event->node, event->report);
        others_take_usage(c, event->node, &event->report->usage);
        break;
    case EVENT_NODE_LOST:
        lose_node(c, event->node, &event->loss);
        break;
    case EVENT_JOB_DONE:
        take_result(c, event->result);
        break;
    case EVENT_START:
        if (c->settings->passive)
            output_note(c, "--passive: no traffic was sent, so no rail was proved to work");
        break;
    case EVENT_STOP:
        stop(c, event);
        break;
    }
    c->awaited -= awaited;
    if ((awaited || event->kind == EVENT_START) && c->awaited == 0)
        probing_start(c);
}

const struct actions *campaign_step(struct campaign *c, const struct event *event)
{
    output_clear(c);
    c->now_ms = event->now_ms;
    if (!c->ended)
        apply(c, event);
    if (c->awaited == 0)
        advance(c);
    return &c->actions;
}

static void free_node(struct node *node)
{
    for (size_t i = 0; i < node->hca_count; i++) {
        free(node->hcas[i].errors);
        free(node->hcas[i].watched);
        free(node->hcas[i].error_counts);
    }
    for (size_t i = 0; i < node->end_count; i++) {
        free(node->ends[i].trials);
        free(node->ends[i].soak);
    }
    free(node->hcas);
    free(node->ends);
}

void campaign_destroy(struct campaign *c)
{
    if (!c)
        return;
    probing_finish(c);
    output_clear(c);
    areas_clear(c);
    passive_free(c);
    for (size_t i = 0; i < c->pair_count; i++)
        pair_free(c->pairs[i]);
    for (size_t i = 0; i < c->trial_count; i++)
        trial_free(c->trials[i]);
    for (size_t i = 0; i < c->node_count; i++)
        free_node(&c->nodes[i]);
    for (size_t i = 0; i < c->lane_count; i++)
        free(c->lanes[i].name);
    strings_free(&c->notes);
    free(c->nodes);
    preflight_destroy(c->preflight);
    fleet_destroy(c->fleet);
    free(c->arena);
    free(c->lanes);
    free(c->likes);
    free(c->crossings);
    free(c->rerun_planned);
    free(c->pairs);
    free(c->trials);
    free(c->areas);
    free(c);
}
