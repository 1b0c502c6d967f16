#include "campaign/evidence/evidence.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/evidence/cards.h"
#include "campaign/evidence/chance.h"
#include "campaign/evidence/gates.h"
#include "campaign/evidence/host_limits.h"
#include "campaign/evidence/lanes.h"
#include "campaign/evidence/past.h"
#include "campaign/evidence/paths.h"
#include "campaign/evidence/regrade.h"
#include "campaign/evidence/samples.h"
#include "campaign/evidence/shared.h"
#include "campaign/evidence/symptoms.h"

struct evidence *evidence_create(const struct fleet *fleet, struct output *out)
{
    struct evidence *e = xcalloc(1, sizeof *e);

    *e = (struct evidence){fleet->settings,
                           fleet,
                           NULL,
                           out,
                           xcalloc(fleet->node_count, sizeof *e->nodes),
                           fleet->node_count,
                           .usual_latency_us = {NAN, NAN},
                           .usual_losses = {NAN, NAN}};
    for (size_t i = 0; i < e->node_count; i++)
        e->nodes[i] = (struct node_state){
            roster_node_is_visited(&fleet->roster->nodes[i], e->settings) ? NODE_AWAITED
                                                                          : NODE_GONE,
            &fleet->nodes[i]};
    return e;
}

static void free_port(struct hca_state *port)
{
    if (port->watched) {
        free(port->watched->rises);
        free(port->watched->losses);
    }
    free(port->watched);
    free(port->errors);
    free(port->error_counts);
}

void evidence_destroy(struct evidence *e)
{
    shared_clear(e);
    lanes_free(e);
    for (size_t i = 0; i < e->result_count; i++)
        samples_free_result(e->results[i]);
    for (struct node_state *node = e->nodes; node < e->nodes + e->node_count; node++) {
        for (size_t i = 0; i < node->of->port_count; i++)
            free_port(&node->ports[i]);
        free(node->ports);
    }
    free(e->nodes);
    free(e->limits);
    free(e->results);
    free(e->incidents);
    free(e->tallies);
    free(e->shared);
    free(e);
}

void evidence_admit(struct evidence *e, size_t place)
{
    struct node_state *node = &e->nodes[place];
    const struct node_report *report = node->of->report;

    node->presence = NODE_PRESENT;
    node->ports = xcalloc(node->of->port_count, sizeof *node->ports);
    output_record(e->out,
                  (struct record){RECORD_NODE, .node = {place, report->address, &report->facts}});
    for (size_t i = 0; i < node->of->port_count; i++) {
        const struct fleet_port *port = node->ports[i].of = &node->of->ports[i];

        output_record(e->out, (struct record){RECORD_HCA, .hca = {place, port->label, port->card,
                                                                  port->facts}});
    }
    for (size_t i = 0; i < report->tools.tool_count; i++)
        output_record(e->out,
                      (struct record){RECORD_TOOL, .tool = {place, &report->tools.tools[i]}});
    symptoms_take_usage(e, place, &report->usage);
}

void evidence_lose(struct evidence *e, size_t node)
{
    e->nodes[node].presence = NODE_GONE;
    e->stale = true;
}

void evidence_prepare(struct evidence *e, const struct preflight *preflight)
{
    e->preflight = preflight;
    for (size_t n = 0; n < e->node_count; n++) {
        struct node_state *node = &e->nodes[n];

        if (node->of->alias_of != NONE)
            node->presence = NODE_GONE;
        for (size_t i = 0; i < node->of->port_count; i++) {
            node->ports[i].use = preflight->nodes[n].ports[i].use;
            node->ports[i].reason = preflight->nodes[n].ports[i].reason;
            node->ports[i].broken = preflight->nodes[n].ports[i].condemned;
            node->owed |= node->of->ports[i].owed;
        }
        node->unfit = preflight->nodes[n].has_fault && node_is_spare(e, n);
    }
    lanes_build(e);
    e->stale = true;
}

/* Whether a partner that shows it is not to be trusted any longer. */
static bool is_fault(const struct evidence *e, const struct incident *incident)
{
    if (incident->kind == INCIDENT_SYMPTOM &&
        (incident->outcome == OUTCOME_BLOCKED || incident->outcome == OUTCOME_LIMITED))
        return false;
    return (incident->kind == INCIDENT_SYMPTOM || incident->kind == INCIDENT_LINK_DROP) &&
           (incident->final || node_severity(e, incident->node) == SEVERITY_FAULT);
}

void evidence_take(struct evidence *e, struct batch *batch, const struct job_result *samples)
{
    e->stale = true;
    e->nodes[batch->job->nodes[0]].job = batch->job;
    samples_take(e, batch, samples);
    if (!samples->broken)
        symptoms_take(e, batch, samples);
    for (const struct incident *at = e->incidents; at < END_OF(e->incidents, e->incident_count);
         at++)
        e->nodes[at->node].unfit |= node_is_partner(e, at->node) && is_fault(e, at);
}

void evidence_end_pair(struct evidence *e, size_t node)
{
    e->nodes[node].job = NULL;
    e->stale = true;
}

/* Forgets what was concluded of the end, and keeps what its results say. */
static void reset(struct end *end)
{
    struct verdict *verdict = &end->verdict;

    verdict->standing = end->out                                ? STANDING_OUT
                        : end->rdma && !end_is_clear(end->rdma) ? STANDING_MOOT
                                                                : STANDING_UNMEASURED;
    verdict->trouble = TROUBLE_LOSS;
    verdict->open_failures = verdict->retests_due = 0;
    verdict->charged = verdict->beyond_chance = verdict->now_and_then = false;
    verdict->wants_near_partner = verdict->wants_neighbour = false;
    verdict->on_path = 0;
}

static bool explains(const struct end *end, const struct result *result)
{
    enum standing standing = end->verdict.standing;

    if (result->failed & ASPECT_CORRUPT)
        return standing == STANDING_CONVICTED && end->verdict.trouble == TROUBLE_CORRUPT;
    return standing == STANDING_CONVICTED || standing == STANDING_OUT || standing == STANDING_MOOT;
}

static void put_down_to_ends(const struct lane *lane)
{
    for (size_t i = 0; i < lane->end_count; i++) {
        const struct end *end = lane->ends[i];

        for (size_t r = 0; end->verdict.failed && r < end->result_count; r++)
            if (end->results[r]->failed && end->results[r]->account != ACCOUNT_SHARED &&
                explains(end, end->results[r]))
                end->results[r]->account = ACCOUNT_END;
    }
}

static void count_partners(const struct evidence *e, const struct lane *lane)
{
    for (size_t i = 0; i < lane->end_count; i++)
        past_count_partners(e, lane->ends[i]);
}

static void find_stuck_ends(const struct evidence *e, struct lane *lane)
{
    memset(lane->stuck_unplaced, 0, sizeof lane->stuck_unplaced);
    for (size_t i = 0; i < lane->end_count; i++) {
        struct end *end = lane->ends[i];

        end->verdict.stuck = (uint8_t)past_count_partners(e, end);
        for (enum trouble trouble = 0; !end->leaf && trouble < TROUBLE_COUNT; trouble++)
            lane->stuck_unplaced[trouble] += end->verdict.stuck >> trouble & 1;
    }
}

/* Twice, since a partner that is convicted later was no good one. */
static void convict_cards(const struct evidence *e, const struct lane *lane)
{
    for (size_t i = 0; i < lane->end_count; i++)
        if (lane->ends[i]->verdict.standing == STANDING_UNMEASURED)
            cards_convict(e, lane->ends[i]);
    for (size_t i = 0; i < lane->end_count; i++) {
        if (lane->ends[i]->verdict.standing != STANDING_CONVICTED)
            continue;
        reset(lane->ends[i]);
        cards_convict(e, lane->ends[i]);
    }
}

/* The fewest parts come first: the whole lane, a leaf, and only then paths and cards. */
static void find_blame(struct evidence *e, size_t place)
{
    const struct lane *lane = &e->lanes[place];

    shared_find_switches(e, place);
    paths_find(e, lane);
    shared_find_crowds(e, place);
    count_partners(e, lane);
    convict_cards(e, lane);
    put_down_to_ends(lane);
    count_partners(e, lane);
}

/* What fails over a rail whose RDMA fails needs no verdict of its own, so RDMA comes first. */
static void judge_lanes(struct evidence *e, bool rdma)
{
    for (struct lane *lane = e->lanes; lane < END_OF(e->lanes, e->lane_count); lane++) {
        if ((lane->check == CHECK_RDMA) != rdma)
            continue;
        for (size_t i = 0; i < lane->end_count; i++)
            reset(lane->ends[i]);
        put_down_to_ends(lane);
        find_stuck_ends(e, lane);
    }
    for (size_t place = 0; place < e->lane_count; place++) {
        const struct lane *lane = &e->lanes[place];

        if ((lane->check == CHECK_RDMA) != rdma)
            continue;
        if (lane->troubled)
            find_blame(e, place);
        for (size_t i = 0; i < lane->end_count; i++)
            if (lane->ends[i]->verdict.standing == STANDING_UNMEASURED)
                cards_settle(e, lane->ends[i]);
    }
}

static void grade_results(struct evidence *e)
{
    for (size_t i = 0; i < e->result_count; i++) {
        struct result *result = e->results[i];

        gates_grade(e, result);
        result->account = ACCOUNT_NONE;
        e->lanes[result->ends[0]->lane].troubled |= result->failed != 0;
        for (int side = 0; side < 2 && !result->failure; side++) {
            struct leaf *leaf = result->ends[side]->leaf;

            if (leaf) {
                leaf->works = true;
                leaf->crossed |= result->far;
            }
        }
    }
}

void evidence_weigh(struct evidence *e)
{
    if (!e->stale)
        return;
    e->stale = false;
    gates_update(e);
    host_limits_apply(e);
    grade_results(e);
    regrade_records(e);
    for (size_t n = 0; n < e->node_count; n++)
        for (size_t i = 0; i < e->nodes[n].end_count; i++)
            past_sum_up(e, &e->nodes[n].ends[i]);
    chance_measure(e);
    shared_clear(e);
    judge_lanes(e, true);
    judge_lanes(e, false);
}

bool evidence_weigh_sound_node(struct evidence *e, size_t place)
{
    const struct node_state *node = &e->nodes[place];

    for (const struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++)
        for (size_t i = 0; i < end->result_count; i++)
            if (end->results[i]->failed ||
                (end->port != NONE && end_port(e, end)->owed_connections))
                return false;
    for (int rdma = 1; rdma >= 0; rdma--) {
        for (struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++) {
            if (end_is_rdma(e, end) != rdma)
                continue;
            reset(end);
            if (end->verdict.standing == STANDING_UNMEASURED && end->result_count)
                end->verdict.standing = STANDING_CLEAR;
        }
    }
    return true;
}

bool evidence_exhaust(struct evidence *e)
{
    bool any = false;

    for (struct node_state *node = e->nodes; node < e->nodes + e->node_count; node++)
        for (struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++)
            if (end->verdict.standing == STANDING_SUSPECT && !end->exhausted &&
                node->presence == NODE_PRESENT)
                any = end->exhausted = true;
    e->stale |= any;
    return any;
}
