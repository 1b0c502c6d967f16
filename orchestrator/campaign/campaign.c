#include "campaign/campaign.h"

#include <stdlib.h>

#include "campaign/evidence/counters.h"
#include "campaign/evidence/evidence.h"
#include "campaign/evidence/host_limits.h"
#include "campaign/findings/findings.h"
#include "campaign/findings/incidents.h"
#include "campaign/findings/statuses.h"
#include "campaign/plan/legs.h"
#include "campaign/plan/needs.h"
#include "campaign/plan/partners.h"
#include "campaign/plan/probing.h"
#include "campaign/plan/surveys.h"
#include "campaign/plan/watch.h"
#include "campaign/preflight/rules.h"
#include "campaign/rounds.h"

enum {
    FOLLOW_UPS_MAX = 64, /* rounds after one survey */
    FEW_ONE_IN = 32,     /* so few nodes wait for a follow-up that the others need not */
};

struct campaign {
    const struct settings *settings;
    struct output *out;
    struct fleet *fleet;
    struct preflight *preflight;
    struct rounds rounds; /* with the evidence, the plan and the findings */
    const struct phase *phase;
    int turn; /* how often the phase has planned */
    int64_t now_ms;
    size_t awaited; /* logins, and later the jobs of --passive */
    struct probing *probing;
    struct job *watches;
    int follow_ups; /* rounds since the last survey */
    bool idle;      /* nothing is left to plan until the running pairs have ended */
    bool ended;
};

/* Each phase uses only what the earlier ones have proved. */
struct phase {
    enum mode {
        IN_ANY_MODE,
        IN_PASSIVE_MODE,
        IN_ACTIVE_MODE,
    } mode;
    /* Starts what it can. Returns whether it waits for a node or a job. */
    bool (*go_on)(struct campaign *c);
    void (*take_result)(struct campaign *c, const struct job_result *result);
    /* For a phase of pairs: plans a round, which is its last if that has no pair. */
    void (*plan)(struct campaign *c);
};

static bool await_logins(struct campaign *c)
{
    return c->awaited;
}

static bool probe(struct campaign *c)
{
    c->probing = c->probing ? c->probing : probing_start(c->fleet, c->out);
    return probing_go_on(c->probing, c->now_ms);
}

static void take_probe(struct campaign *c, const struct job_result *result)
{
    probing_take_result(c->probing, result);
}

static bool run_preflight(struct campaign *c)
{
    probing_finish(c->probing ? c->probing : probing_start(c->fleet, c->out));
    c->probing = NULL;
    c->preflight = preflight_run(c->fleet);
    evidence_prepare(c->rounds.e, c->preflight);
    c->rounds.plan = plan_create(c->rounds.e);
    c->rounds.plan->now_ms = c->now_ms;
    findings_prepare(c->rounds.findings, c->rounds.plan);
    return false;
}

static bool watch(struct campaign *c)
{
    if (!c->watches) {
        c->watches = watch_start(c->rounds.plan);
        c->awaited = c->out->actions.job_count;
    }
    return c->awaited;
}

static void take_watch(struct campaign *c, const struct job_result *result)
{
    struct evidence *e = c->rounds.e;

    for (const struct counter_reading *at = result->readings;
         at < END_OF(result->readings, result->reading_count); at++)
        if (at->window.before.count && at->window.after.count)
            counters_take_watch(e, result->pair,
                                watch_port_of(e, &c->watches[result->pair], at->lane), &at->window);
    c->awaited--;
}

static void plan_first_survey(struct campaign *c)
{
    if (c->turn)
        return;
    surveys_plan_next(c->rounds.plan);
    if (!plan_round_size(c->rounds.plan)) /* A rerun may have nodes, and no pairs to repeat. */
        partners_plan(c->rounds.plan);
}

/* First between two nodes of each kind; where that shows a limit, on each of the two by itself. */
static void plan_experiments(struct campaign *c)
{
    struct plan *plan = c->rounds.plan;

    if (c->turn == 0)
        host_limits_suspect(c->rounds.e);
    for (size_t kind = 0; kind < c->fleet->kind_count && c->turn < 2; kind++) {
        const struct host_limit *limit = &c->rounds.e->limits[kind];
        size_t a = limit->nodes[0], b = limit->nodes[1];

        if (!limit->suspected || !plan_is_free(plan, a) || !plan_is_free(plan, b) ||
            (c->turn && limit->shares[STEP_ALONE] < SOUND_SHARE))
            continue;
        legs_plan_limit(plan, a, c->turn ? a : b);
        if (c->turn)
            legs_plan_limit(plan, b, b);
    }
}

static bool few_wait_for_follow_ups(const struct campaign *c)
{
    const struct evidence *e = c->rounds.e;
    size_t waiting = 0;

    for (const struct node_state *node = e->nodes; node < e->nodes + e->node_count; node++) {
        bool waits = false;

        for (size_t i = 0; i < node->end_count && !waits && node_can_pair(node); i++)
            waits = needs_of(c->rounds.plan, &node->ends[i]) != NEED_NONE;
        waiting += waits;
    }
    return surveys_may_overlap(c->rounds.plan) && e->node_count >= 2 * (size_t)FEW_ONE_IN &&
           waiting * FEW_ONE_IN <= e->node_count;
}

/* Where no further partner is to be had, two may convict, and that may call for other tests. */
static void plan_follow_ups(struct campaign *c)
{
    struct plan *plan = c->rounds.plan;
    bool may = ++c->follow_ups <= FOLLOW_UPS_MAX;

    if (may)
        partners_plan(plan);
    if (plan_round_size(plan) || c->rounds.running || !evidence_exhaust(c->rounds.e))
        return;
    evidence_weigh(c->rounds.e);
    if (may)
        partners_plan(plan);
}

static void plan_cards(struct campaign *c)
{
    if (!few_wait_for_follow_ups(c))
        plan_follow_ups(c);
}

/* Follow-ups come before the next survey, so that it leaves convicted HCAs out. */
static void plan_fabric(struct campaign *c)
{
    struct plan *plan = c->rounds.plan;
    bool overlaps = few_wait_for_follow_ups(c);
    int survey = plan->survey;

    plan_follow_ups(c);
    if (overlaps || (!plan_round_size(plan) && !c->rounds.running))
        surveys_plan_next(plan);
    if (plan->survey != survey)
        c->follow_ups = 0;
}

static bool run_rounds(struct campaign *c)
{
    struct rounds *r = &c->rounds;

    while (rounds_go_on(r, !c->idle && c->phase->plan != plan_experiments &&
                               surveys_may_overlap(r->plan))) {
        evidence_weigh(r->e);
        c->phase->plan(c);
        c->turn++;
        c->idle = false;
        if (rounds_begin(r))
            continue;
        c->idle = r->running && c->phase->plan == plan_fabric;
        return c->idle;
    }
    return true;
}

static void take_pair_result(struct campaign *c, const struct job_result *result)
{
    rounds_take_result(&c->rounds, result);
}

// clang-format off
static const struct phase phases[] = {
    {IN_ANY_MODE,     await_logins},
    {IN_ANY_MODE,     probe,      take_probe},                          /* Which ports can meet? */
    {IN_ANY_MODE,     run_preflight},                                   /* Is each node set up well? */
    {IN_PASSIVE_MODE, watch,      take_watch},                          /* What do the counters say? */
    {IN_ACTIVE_MODE,  run_rounds, take_pair_result, plan_first_survey}, /* Does each HCA carry its ceiling? */
    {IN_ACTIVE_MODE,  run_rounds, take_pair_result, plan_experiments},  /* If none does, why? */
    {IN_ACTIVE_MODE,  run_rounds, take_pair_result, plan_cards},        /* Of two that fail, which? */
    {IN_ACTIVE_MODE,  run_rounds, take_pair_result, plan_fabric},       /* Does the spine carry them? */
};
// clang-format on

struct campaign *campaign_create(const struct settings *settings, const struct roster *roster)
{
    struct campaign *c = xcalloc(1, sizeof *c);

    *c = (struct campaign){settings, output_create(), fleet_create(settings, roster),
                           .phase = phases};
    c->rounds.e = evidence_create(c->fleet, c->out);
    c->rounds.findings = filing_create(c->rounds.e);
    for (size_t i = 0; i < roster->node_count; i++)
        c->awaited += c->rounds.e->nodes[i].presence == NODE_AWAITED;
    return c;
}

static void conclude(struct campaign *c, enum progress progress)
{
    c->ended = true;
    evidence_weigh(c->rounds.e);
    findings_conclude(c->rounds.findings, progress);
}

static void advance(struct campaign *c)
{
    enum mode other = c->settings->passive ? IN_ACTIVE_MODE : IN_PASSIVE_MODE;

    for (; c->phase < phases + COUNT_OF(phases); c->phase++, c->turn = 0)
        if (c->phase->mode != other && c->phase->go_on(c))
            return;
    conclude(c, PROGRESS_FINISHED);
}

static void stop(struct campaign *c, const struct event *event)
{
    c->out->closing = true;
    output_note(c->out, "the campaign was %s", event->reason);
    if (!c->preflight)
        run_preflight(c);
    if (c->phase->plan)
        rounds_stop(&c->rounds, event->reason, event->cut_short, event->cut_short_count);
    conclude(c, event->out_of_time ? PROGRESS_OUT_OF_TIME : PROGRESS_INTERRUPTED);
}

static void lose_node(struct campaign *c, size_t node, const struct node_loss *loss)
{
    c->awaited -= c->rounds.e->nodes[node].presence == NODE_AWAITED;
    evidence_lose(c->rounds.e, node);
    if (!c->preflight)
        c->fleet->nodes[node].present = false;
    incidents_file_loss(c->rounds.findings, node, loss);
    statuses_update_node(c->rounds.findings, node);
}

static void apply(struct campaign *c, const struct event *event)
{
    switch (event->kind) {
    case EVENT_NODE_READY:
        c->awaited--;
        fleet_admit(c->fleet, event->node, event->report);
        evidence_admit(c->rounds.e, event->node);
        findings_admit(c->rounds.findings, event->node);
        break;
    case EVENT_NODE_LOST:
        lose_node(c, event->node, &event->loss);
        break;
    case EVENT_JOB_DONE:
        c->phase->take_result(c, event->result);
        break;
    case EVENT_START:
        if (c->settings->passive)
            output_note(c->out, "--passive: no traffic was sent, so no rail was proved to work");
        break;
    case EVENT_STOP:
        stop(c, event);
        return;
    }
    incidents_file(c->rounds.findings);
    c->rounds.e->incident_count = 0;
    advance(c);
}

const struct actions *campaign_step(struct campaign *c, const struct event *event)
{
    output_clear(c->out);
    c->now_ms = event->now_ms;
    if (c->rounds.plan)
        c->rounds.plan->now_ms = event->now_ms;
    if (!c->ended)
        apply(c, event);
    return &c->out->actions;
}

void campaign_destroy(struct campaign *c)
{
    if (!c)
        return;
    probing_finish(c->probing);
    watch_free(c->watches, c->fleet->node_count);
    filing_destroy(c->rounds.findings);
    plan_destroy(c->rounds.plan);
    evidence_destroy(c->rounds.e);
    preflight_destroy(c->preflight);
    fleet_destroy(c->fleet);
    output_destroy(c->out);
    free(c);
}
