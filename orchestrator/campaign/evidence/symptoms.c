#include "campaign/evidence/symptoms.h"

#include "campaign/evidence/counters.h"

enum {
    LOG_LINES = 4
};

static bool on_every_lane(const struct job *job, const struct job_result *samples,
                          const struct sample *like)
{
    uint64_t lanes = 0;

    for (const struct sample *at = samples->samples; at < samples->samples + samples->sample_count;
         at++)
        if (at->outcome == like->outcome && at->side == like->side)
            lanes |= (uint64_t)1 << at->lane;
    return (size_t)__builtin_popcountll(lanes) == job->lane_count && job->lane_count > 1;
}

static void take_out(struct evidence *e, struct end *end, enum outcome outcome, bool whole)
{
    bool broken = outcome != OUTCOME_NOT_TESTABLE && outcome != OUTCOME_LIMITED;
    struct hca_state *port = end_is_rdma(e, end) ? &e->nodes[end->node].ports[end->port] : NULL;

    end->out = true;
    end->waived = outcome == OUTCOME_NOT_TESTABLE && !port &&
                  !settings_require(e->settings, end_lane(e, end)->check);
    if (!port)
        return;
    port->use = broken ? USE_BROKEN : USE_UNTESTABLE;
    port->reason = broken                       ? "it failed by itself"
                   : outcome == OUTCOME_LIMITED ? "a limit of the login stopped its test"
                                                : "its device cannot do this test";
    port->broken |= broken && !whole;
}

static void take_symptom(struct evidence *e, const struct batch *batch,
                         const struct job_result *samples, const struct sample *sample)
{
    struct end *end = batch_end(e, batch, sample->lane, sample->side);
    const char *detail = sample->detail ? sample->detail : "it failed";
    bool whole = on_every_lane(batch->job, samples, sample);
    /* The finding on a node's memlock limit says why it cannot set up. */
    bool explained =
        sample->outcome == OUTCOME_NOT_READY && e->preflight->nodes[end->node].lacks_memlock;
    struct incident *incident = NULL;

    if (end->out)
        return;
    if (sample->outcome == OUTCOME_NOT_TESTABLE) {
        output_note(e->out, "%s could not be tested everywhere: %s", check_names[batch->job->check],
                    detail);
    } else if (!explained) {
        incident = incident_add(e, INCIDENT_SYMPTOM, end->node);
        incident->outcome = sample->outcome;
        incident->final = whole || batch->last_attempt;
        strings_add(incident->evidence, detail);
    }
    for (size_t lane = 0; lane < batch->job->lane_count; lane++) {
        if (!whole && lane != sample->lane)
            continue;
        take_out(e, batch_end(e, batch, lane, sample->side),
                 explained ? OUTCOME_LIMITED : sample->outcome, whole);
        if (incident)
            incident->ends[incident->end_count++] = batch->lanes[lane].ends[sample->side];
    }
}

/* A fault that has been found already explains a low figure, which then accuses no partner. */
static void explain_slowness(struct evidence *e, struct end *end)
{
    struct hca_state *port = &e->nodes[end->node].ports[end->port];

    if (preflight_port(e->preflight, end->node, port->of)->slowed_by != CAUSE_PCIE)
        return;
    end->out = true;
    port->use = USE_UNTESTABLE;
    port->reason = "a PCIe link on its way holds it back";
}

/* A lost link explains the end's failures in the same way. */
static void take_reading(struct evidence *e, const struct batch *batch,
                         const struct counter_reading *reading)
{
    struct end *end = batch_end(e, batch, reading->lane, reading->side);

    counters_judge_errors(e, end->node, end->port, &reading->window);
    end->out |= e->nodes[end->node].ports[end->port].link_dropped &&
                (e->settings->rails > 0 || batch->lanes[reading->lane].state == LANE_FAILED ||
                 end->verdict.failed);
}

void symptoms_take(struct evidence *e, const struct batch *batch, const struct job_result *samples)
{
    for (size_t i = 0; i < samples->sample_count; i++)
        if (outcome_is_one_sided(samples->samples[i].outcome))
            take_symptom(e, batch, samples, &samples->samples[i]);
    if (batch->job->check != CHECK_RDMA)
        return;
    for (size_t i = 0; i < 2 * batch->job->lane_count; i++)
        if (batch->lanes[i / 2].state == LANE_FAILED && batch->lanes[i / 2].trouble == TROUBLE_SLOW)
            explain_slowness(e, batch_end(e, batch, i / 2, (int)(i % 2)));
    for (size_t i = 0; i < samples->reading_count &&
                       (settings_want(e->settings, CHECK_LINKS) || e->settings->soak_ms);
         i++)
        take_reading(e, batch, &samples->readings[i]);
    for (size_t i = 0; i < batch->job->lane_count && batch->soak_ends; i++) {
        struct end *a = batch_end(e, batch, i, 0), *b = batch_end(e, batch, i, 1);

        if (batch->lanes[i].state == LANE_PASSED && !a->out && !b->out)
            a->soaked = b->soaked = true;
    }
}

void symptoms_take_broken(struct evidence *e, const struct job *job,
                          const struct job_result *samples)
{
    for (int side = 0; side < 2; side++) {
        struct node_state *node = &e->nodes[job->nodes[side]];
        const struct strings *log = &samples->logs[side];
        size_t earlier = node->broken_with;
        struct incident *incident;

        node->broken_with = job->nodes[!side];
        if (++node->broken_pairs != BROKEN_PAIRS || earlier == node->broken_with)
            continue;
        incident = incident_add(e, INCIDENT_GIVEN_UP, job->nodes[side]);
        incident->cause = samples->broken;
        strings_addf(incident->evidence, "it was tried with %s and %s", node_id(e, earlier),
                     node_id(e, node->broken_with));
        for (size_t i = log->count > LOG_LINES ? log->count - LOG_LINES : 0; i < log->count; i++)
            strings_addf(incident->evidence, "log: %s", log->items[i]);
    }
}

/* The other job may have begun during the node's last pair, so what failed there proves nothing. */
static void drop_suspicions(struct node_state *node)
{
    for (struct end *end = node->ends; end < END_OF(node->ends, node->end_count); end++)
        end->out |= end->verdict.standing == STANDING_SUSPECT ||
                    (end_is_undecided(end) && end->result_count &&
                     end->results[end->result_count - 1]->failed && !end->verdict.failed);
}

bool symptoms_take_usage(struct evidence *e, size_t place, const struct usage *usage)
{
    struct node_state *node = &e->nodes[place];

    for (size_t i = 0; i < usage->blind.count && !e->settings->force; i++)
        output_note(e->out, "a job may have gone unseen on some nodes: %s", usage->blind.items[i]);
    node->in_use = usage->signs.count;
    node->was_in_use |= node->in_use;
    if (!node->in_use || e->settings->force || e->settings->passive)
        return false;
    node->left_alone = e->stale = true;
    drop_suspicions(node);
    strings_add_all(incident_add(e, INCIDENT_IN_USE, place)->evidence, &usage->signs);
    return true;
}
