#include "runner/rdma_replies.h"

#include <stdlib.h>
#include <sys/param.h>

#include "runner/rdma_class.h"

static void note(struct exchange *x, const char *text)
{
    if (!x->job->reach && !strings_contain(&x->result.notes, text))
        strings_add(&x->result.notes, text);
}

struct rdma_outcome *rdma_reply(struct exchange *x, int side, size_t n)
{
    struct rdma_outcomes *reply = &exchange_reply(x, side, n)->rdma_outcomes;

    if (reply->rail_count == x->job->lane_count)
        return reply->rails;
    exchange_break(x, "an agent answered for another number of rails");
    return NULL;
}

static void end_lane(struct exchange *x, size_t lane, int side, enum outcome outcome, char *detail)
{
    struct rdma_state *state = x->state;
    struct sample *sample = exchange_sample(x, lane, state->now->test, state->now->from);

    state->rails[lane].active = false;
    sample->outcome = x->job->reach ? OUTCOME_NO_TRAFFIC : outcome;
    sample->side = side;
    sample->detail = detail;
}

/* Adds what a device has reported, if anything, and says which it is. */
static void add_events(const struct exchange *x, size_t lane, int side, const char *events,
                       char **detail)
{
    const char *host = x->job->facts[side]->hostname;
    char *seen = *detail;

    if (!events)
        return;
    *detail = xasprintf("%s; on %s%s%s, %s", seen, host ? host : "", host ? " " : "",
                        x->job->lanes[lane].ends[side].card->name, events);
    free(seen);
}

static char *detail_of(const struct exchange *x, size_t lane, int side,
                       const struct rdma_outcome *outcome)
{
    char *detail = xstrdup(outcome->detail ? outcome->detail : symptom_names[outcome->symptom]);

    add_events(x, lane, side, outcome->events, &detail);
    return detail;
}

struct rdma_outcome *rdma_take(struct exchange *x, int side, size_t n)
{
    static const enum outcome meanings[] = {
        [SYMPTOM_UNSUPPORTED] = OUTCOME_NOT_TESTABLE, [SYMPTOM_SETUP] = OUTCOME_NOT_READY,
        [SYMPTOM_LIMITED] = OUTCOME_LIMITED,          [SYMPTOM_CONNECT] = OUTCOME_NO_TRAFFIC,
        [SYMPTOM_STALLED] = OUTCOME_NO_TRAFFIC,       [SYMPTOM_COMPLETION] = OUTCOME_NO_TRAFFIC,
        [SYMPTOM_CORRUPT] = OUTCOME_CORRUPT,
    };
    struct rdma_outcome *outcomes = rdma_reply(x, side, n);
    const struct rdma_state *state = x->state;

    for (size_t i = 0; outcomes && i < x->job->lane_count; i++)
        if (state->rails[i].active && outcomes[i].symptom != SYMPTOM_NONE)
            end_lane(x, i, side, meanings[outcomes[i].symptom],
                     detail_of(x, i, side, &outcomes[i]));
    return outcomes;
}

static void move_counters(struct counters *to, struct counters *from)
{
    schema_free(&counters_schema, to);
    *to = *from;
    *from = (struct counters){0};
}

/* The end that only serves a transfer has no step that fails, and tells its part as it closes. */
static void explain_failures(struct exchange *x, struct rdma_outcome *const closed[2])
{
    for (size_t i = 0; i < x->result.sample_count; i++) {
        struct sample *sample = &x->result.samples[i];

        for (int side = 0; side < 2 && sample->outcome != OUTCOME_MEASURED; side++)
            add_events(x, sample->lane, side, closed[side][sample->lane].events, &sample->detail);
    }
}

void rdma_take_closed(struct exchange *x, struct rdma_outcome *const closed[2])
{
    struct rdma_state *state = x->state;

    explain_failures(x, closed);
    for (size_t i = 0; i < x->job->lane_count; i++) {
        for (int side = 0; side < 2; side++) {
            struct counter_reading *reading = APPEND(x->result.readings, x->result.reading_count);

            *reading = (struct counter_reading){.lane = i, .side = side};
            move_counters(&reading->window.before, &state->lanes[i].opened[side].counters);
            move_counters(&reading->window.after, &closed[side][i].counters);
        }
    }
}

/* Ends the lanes whose bytes went astray at one side. */
static void judge_routes(struct exchange *x, int side, struct tally *tallies)
{
    struct rdma_state *state = x->state;

    routing_judge(x->job, side, tallies);
    for (size_t i = 0; i < x->job->lane_count; i++) {
        if (!state->rails[i].active)
            continue;
        if (tallies[i].route == ROUTE_COLLAPSED)
            end_lane(x, i, side, OUTCOME_MISROUTED, routing_describe(x->job, side, tallies, i));
        else if (tallies[i].route == ROUTE_SHARED)
            note(x, "a rail's bytes went through another rail's HCA, as one rail in eight may");
        else if (tallies[i].route == ROUTE_UNPROVEN)
            note(x, "the counters of some ports cannot prove that the bytes went through them");
    }
}

/* A soak keeps one sample of each test and direction: the slowest, with the longest stall of all.
 */
static void keep_worst(struct job_result *result)
{
    struct sample *latest = &result->samples[result->sample_count - 1], *kept = result->samples;
    json_int_t intervals;

    while (kept->lane != latest->lane || kept->test != latest->test || kept->from != latest->from)
        kept++;
    intervals = json_integer_value(json_object_get(kept->figures, "intervals")) + 1;
    if (kept != latest) {
        int stalled_ms = MAX(kept->stalled_ms, latest->stalled_ms);
        bool worse = latest->gbps < kept->gbps;

        json_decref(worse ? kept->figures : latest->figures);
        *kept = worse ? *latest : *kept;
        kept->stalled_ms = stalled_ms;
        result->sample_count--;
    }
    json_object_set_new(kept->figures, "intervals", json_integer(intervals));
    json_object_set_new(kept->figures, "stalled_ms", json_integer(kept->stalled_ms));
}

void rdma_add_samples(struct exchange *x, struct rdma_outcome *const after[2])
{
    struct rdma_state *state = x->state;
    const struct transfer *now = state->now;
    struct tally tallies[2][RDMA_RAILS_MAX] = {0};

    for (size_t i = 0; i < x->job->lane_count; i++)
        for (int side = 0; side < 2 && state->rails[i].active; side++)
            tallies[side][i] = rdma_lane_tally(&state->lanes[i], side, side == now->from,
                                               &after[side][i].counters);
    for (int side = 0; side < 2 && transfer_is_bandwidth(now); side++)
        judge_routes(x, side, tallies[side]);
    for (size_t i = 0; i < x->job->lane_count; i++) {
        const struct counters *const counters[2] = {&after[0][i].counters, &after[1][i].counters};
        struct sample *sample;

        if (!state->rails[i].active)
            continue;
        sample = exchange_sample(x, i, now->test, now->from);
        rdma_lane_measure(
            &state->lanes[i],
            tallies[0][i].route == ROUTE_PROVEN && tallies[1][i].route == ROUTE_PROVEN, sample);
        rdma_class_add_figures(x->job, x->settings, sample);
        if (transfer_is_bandwidth(now))
            rdma_lane_add_counters(&state->lanes[i], counters, sample);
        if (transfer_is_bandwidth(now) && x->job->soak_ms)
            keep_worst(&x->result);
    }
}

static void note_class(struct exchange *x, size_t lane, int side)
{
    struct strings notes = rdma_class_notes(x->job, x->settings, lane, side);

    for (size_t i = 0; i < notes.count; i++)
        note(x, notes.items[i]);
    strings_free(&notes);
}

/*
 * The peer has no part in what fails this early, so both ends of a lane may be reported. A reach
 * probe has only one answer for a lane.
 */
void rdma_take_opened(struct exchange *x, size_t lane, int side, struct rdma_outcome *opened)
{
    struct rdma_state *state = x->state;

    if (opened->symptom != SYMPTOM_NONE && (state->rails[lane].active || !x->job->reach))
        end_lane(x, lane, side,
                 opened->symptom == SYMPTOM_UNSUPPORTED ? OUTCOME_NOT_TESTABLE
                 : opened->symptom == SYMPTOM_LIMITED   ? OUTCOME_LIMITED
                                                        : OUTCOME_NOT_READY,
                 detail_of(x, lane, side, opened));
    else if (opened->symptom == SYMPTOM_NONE &&
             opened->endpoint.size_bytes < x->settings->size_bytes)
        note(x,
             "some buffers are smaller than --size, to fit the memlock limit (ulimit -l) or RAM");
    if (opened->symptom == SYMPTOM_NONE)
        note_class(x, lane, side);
    state->confirming |= opened->endpoint.cm_port != UNKNOWN;
    rdma_outcome_move(&state->lanes[lane].opened[side], opened);
}

bool rdma_take_filled(struct exchange *x, int side, size_t n)
{
    struct rdma_outcome *filled = rdma_take(x, side, n);
    struct rdma_state *state = x->state;

    for (size_t i = 0; filled && i < x->job->lane_count; i++)
        move_counters(&state->lanes[i].counters[side], &filled[i].counters);
    return filled != NULL;
}
