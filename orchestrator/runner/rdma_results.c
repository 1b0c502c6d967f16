#include "runner/rdma_results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "campaign/job/congestion.h"
#include "campaign/job/routing.h"
#include "runner/traffic_class.h"

struct rdma_state *rdma_state_create(size_t lane_count)
{
    struct rdma_state *state = xcalloc(1, sizeof *state);

    state->rails = xcalloc(lane_count, sizeof *state->rails);
    state->lanes = xcalloc(lane_count, sizeof *state->lanes);
    for (size_t i = 0; i < lane_count; i++) {
        schema_init(&rdma_step_rail_schema, &state->rails[i]);
        state->rails[i].active = true;
    }
    return state;
}

static void free_rises(struct rdma_figures *figures)
{
    for (int side = 0; side < 2; side++)
        json_decref(figures->rises[side]);
}

void rdma_state_destroy(struct rdma_state *state, size_t lane_count)
{
    for (size_t i = 0; i < lane_count; i++) {
        for (struct rdma_end *end = state->lanes[i].ends; end < state->lanes[i].ends + 2; end++) {
            schema_free(&rdma_endpoint_schema, &end->endpoint);
            schema_free(&counters_schema, &end->filled);
            free(end->gpu);
        }
    }
    for (size_t i = 0; i < state->figure_count; i++)
        free_rises(&state->figures[i]);
    free(state->figures);
    free(state->lanes);
    free(state->rails);
    free(state);
}

struct sample *rdma_add_sample(struct job_run *run, size_t lane)
{
    struct rdma_state *state = run->state;

    *APPEND(state->figures, state->figure_count) = (struct rdma_figures){0};
    return job_run_sample(run, lane, state->now->test, state->from);
}

static void note(struct job_run *run, const char *text)
{
    if (!run->job->reach && !strings_contain(&run->result.notes, text))
        strings_add(&run->result.notes, text);
}

struct rdma_outcome *rdma_reply(struct job_run *run, int side, size_t n)
{
    struct rdma_outcomes *reply = &job_run_reply(run, side, n)->rdma_outcomes;

    if (reply->rail_count == run->job->lane_count)
        return reply->rails;
    job_run_break(run, "an agent answered for another number of rails");
    return NULL;
}

static void end_lane(struct job_run *run, size_t lane, int side, enum outcome outcome, char *detail)
{
    struct rdma_state *state = run->state;
    struct sample *sample = rdma_add_sample(run, lane);

    state->rails[lane].active = false;
    sample->outcome = run->job->reach ? OUTCOME_NO_TRAFFIC : outcome;
    sample->side = side;
    sample->detail = detail;
}

/* Adds what a device has reported, if anything, and says which it is. */
static void add_events(const struct job_run *run, size_t lane, int side, const char *events,
                       char **detail)
{
    const char *host = run->job->facts[side]->hostname;
    char *seen = *detail;

    if (!events)
        return;
    *detail = xasprintf("%s; on %s%s%s, %s", seen, host ? host : "", host ? " " : "",
                        run->job->lanes[lane].ends[side].card->name, events);
    free(seen);
}

static char *detail_of(const struct job_run *run, size_t lane, int side,
                       const struct rdma_outcome *outcome)
{
    char *detail = xstrdup(outcome->detail ? outcome->detail : symptom_names[outcome->symptom]);

    add_events(run, lane, side, outcome->events, &detail);
    return detail;
}

struct rdma_outcome *rdma_take(struct job_run *run, int side, size_t n)
{
    static const enum outcome meanings[] = {
        [SYMPTOM_UNSUPPORTED] = OUTCOME_NOT_TESTABLE, [SYMPTOM_SETUP] = OUTCOME_NOT_READY,
        [SYMPTOM_LIMITED] = OUTCOME_LIMITED,          [SYMPTOM_CONNECT] = OUTCOME_NO_TRAFFIC,
        [SYMPTOM_STALLED] = OUTCOME_NO_TRAFFIC,       [SYMPTOM_COMPLETION] = OUTCOME_NO_TRAFFIC,
        [SYMPTOM_CORRUPT] = OUTCOME_CORRUPT,
    };
    struct rdma_outcome *outcomes = rdma_reply(run, side, n);
    const struct rdma_state *state = run->state;

    for (size_t i = 0; outcomes && i < run->job->lane_count; i++)
        if (state->rails[i].active && outcomes[i].symptom != SYMPTOM_NONE)
            end_lane(run, i, side, meanings[outcomes[i].symptom],
                     detail_of(run, i, side, &outcomes[i]));
    return outcomes;
}

/* The end that only serves a transfer has no step that fails, and tells its part as it closes. */
static void explain_failures(struct job_run *run, struct rdma_outcome *const closed[2])
{
    for (size_t i = 0; i < run->result.sample_count; i++) {
        struct sample *sample = &run->result.samples[i];

        for (int side = 0; side < 2 && sample->outcome != OUTCOME_MEASURED; side++)
            add_events(run, sample->lane, side, closed[side][sample->lane].events, &sample->detail);
    }
}

/* All of a port's counters, from those at its opening and those that have changed since. */
static struct counters apply_changes(struct job_run *run, const struct counters *opened,
                                     struct counters *changed)
{
    size_t most = opened->count + changed->count;
    struct counters all = {region_allocate(&run->region, most * sizeof *all.items), opened->count};

    if (opened->count)
        memcpy(all.items, opened->items, opened->count * sizeof *all.items);
    region_take(&run->region, &counters_schema, changed, NULL, REGION_SHARE_TEXTS);
    for (size_t i = 0; i < changed->count; i++) {
        struct counter *known = counters_find(&all, changed->items[i].name);

        *(known ? known : &all.items[all.count++]) = changed->items[i];
    }
    *changed = (struct counters){0};
    return all;
}

void rdma_take_closed(struct job_run *run, struct rdma_outcome *const closed[2])
{
    struct rdma_state *state = run->state;

    explain_failures(run, closed);
    for (size_t i = 0; i < run->job->lane_count; i++) {
        for (int side = 0; side < 2; side++) {
            const struct counters *opened = &state->lanes[i].ends[side].opened;
            struct counters after = apply_changes(run, opened, &closed[side][i].counters);

            *APPEND(run->result.readings, run->result.reading_count) =
                (struct counter_reading){i, side, {*opened, after}};
            if (state->rails[i].active && closed[side][i].symptom != SYMPTOM_NONE)
                note(run, "the driver of some ports did not close them in time, so errors that "
                          "their links counted may have been missed");
        }
    }
}

/* A node may send any number. */
static void add_bytes(int64_t *sum, int64_t bytes)
{
    if (__builtin_add_overflow(*sum, MAX(bytes, 0), sum))
        *sum = INT64_MAX;
}

void rdma_take_run(struct job_run *run, const struct rdma_outcome *ran)
{
    struct rdma_state *state = run->state;

    for (size_t i = 0; i < run->job->lane_count; i++, ran++) {
        struct rdma_figures *measured = &state->lanes[i].ends[state->from].measured;

        if (state->pass == 0)
            *measured = (struct rdma_figures){.gbps = ran->gbps,
                                              .elapsed_ms = ran->elapsed_ms,
                                              .median_us = ran->median_us,
                                              .p99_us = ran->p99_us,
                                              .bytes = ran->bytes,
                                              .round_trips = ran->round_trips};
        add_bytes(&measured->moved_bytes, ran->moved_bytes);
        add_bytes(&measured->checked_bytes, ran->bytes);
        measured->stalled_ms = MAX(measured->stalled_ms, ran->stalled_ms);
        measured->pass_bytes = ran->bytes;
        if (state->rails[i].active && state->pass == 0 && transfer_is_bandwidth(state->now))
            state->longest_ms = fmax(state->longest_ms, ran->elapsed_ms);
    }
}

int64_t rdma_pass_bytes(const struct rdma_figures *measured, int duration_ms)
{
    double bytes = MAX(measured->gbps * 1e6 / 8 * duration_ms, RDMA_SIZE_MIN);

    return bytes < (double)measured->bytes ? (int64_t)bytes : measured->bytes;
}

/* Ends the lanes whose bytes went astray at one side. */
static void judge_routes(struct job_run *run, int side, struct tally *tallies)
{
    struct rdma_state *state = run->state;

    routing_judge(run->job, side, tallies);
    for (size_t i = 0; i < run->job->lane_count; i++) {
        if (!state->rails[i].active)
            continue;
        if (tallies[i].route == ROUTE_COLLAPSED)
            end_lane(run, i, side, OUTCOME_MISROUTED, routing_describe(run->job, side, tallies, i));
        else if (tallies[i].route == ROUTE_SHARED)
            note(run, "a rail's bytes went through another rail's HCA, as one rail in eight may");
        else if (tallies[i].route == ROUTE_UNPROVEN)
            note(run, "the counters of some ports cannot prove that the bytes went through them");
    }
}

/* A soak keeps one sample of each test and direction: the slowest, with the longest stall. */
static void keep_worst(struct job_run *run)
{
    struct rdma_state *state = run->state;
    struct sample *samples = run->result.samples;
    struct rdma_figures *figures = state->figures;
    size_t latest = run->result.sample_count - 1, kept = 0;
    int intervals, stalled_ms;

    while (samples[kept].lane != samples[latest].lane ||
           samples[kept].test != samples[latest].test || samples[kept].from != samples[latest].from)
        kept++;
    intervals = figures[kept].intervals + 1;
    stalled_ms = MAX(samples[kept].stalled_ms, samples[latest].stalled_ms);
    if (kept != latest) {
        size_t worse = samples[latest].gbps < samples[kept].gbps ? latest : kept;

        free_rises(&figures[worse == kept ? latest : kept]);
        samples[kept] = samples[worse];
        figures[kept] = figures[worse];
        run->result.sample_count = state->figure_count = latest;
    }
    figures[kept].intervals = intervals;
    samples[kept].stalled_ms = stalled_ms;
}

static int mtu_bytes(const struct rdma_lane *lane)
{
    return MIN(lane->ends[0].endpoint.mtu_bytes, lane->ends[1].endpoint.mtu_bytes);
}

/* The two ends register side by side, and then connect side by side. */
static double register_ms(const struct rdma_lane *lane)
{
    return MAX(lane->ends[0].register_ms, lane->ends[1].register_ms);
}

static double connect_ms(const struct rdma_lane *lane)
{
    return MAX(lane->ends[0].connect_ms, lane->ends[1].connect_ms);
}

/* A counter that first changed during the transfer had, before it, its value at the opening. */
static void complete_filled(struct rdma_end *end, const struct counters *after)
{
    for (size_t i = 0; i < after->count; i++) {
        const char *name = after->items[i].name;

        if (!counters_find(&end->filled, name))
            *APPEND(end->filled.items, end->filled.count) =
                (struct counter){xstrdup(name), counters_value(&end->opened, name)};
    }
}

/* `ends` are the two ports' counters around the transfer. */
static void add_measured_sample(struct job_run *run, size_t i, const struct interval ends[2],
                                bool counted)
{
    struct rdma_state *state = run->state;
    const struct rdma_lane *lane = &state->lanes[i];
    struct sample *sample = rdma_add_sample(run, i);
    struct rdma_figures *figures = &state->figures[state->figure_count - 1];

    *figures = lane->ends[sample->from].measured;
    figures->counted = counted;
    sample->stalled_ms = figures->stalled_ms;
    if (sample->test == TEST_LATENCY) {
        /* Half a round trip, as in ib_write_lat, with which the limits of shapes were set. */
        sample->latency_us = figures->median_us / 2;
    } else if (sample->test == TEST_READ_COLD) {
        sample->gbps = figures->gbps * figures->elapsed_ms /
                       (register_ms(lane) + connect_ms(lane) + figures->elapsed_ms);
    } else {
        int64_t back_bytes =
            transfer_is_both_ways(state->now) ? lane->ends[!sample->from].measured.moved_bytes : 0;

        sample->gbps = figures->gbps;
        sample->strain = congestion_strain(ends, sample->from, figures->moved_bytes, back_bytes,
                                           mtu_bytes(lane));
        for (int side = 0; side < 2; side++)
            figures->rises[side] = congestion_rises(ends[side]);
        if (run->job->soak_ms)
            keep_worst(run);
    }
}

static void add_samples_of_direction(struct job_run *run, struct rdma_outcome *const after[2])
{
    struct rdma_state *state = run->state;
    struct tally tallies[2][RDMA_RAILS_MAX] = {0};

    for (int side = 0; side < 2 && transfer_is_bandwidth(state->now); side++) {
        for (size_t i = 0; i < run->job->lane_count; i++) {
            struct rdma_lane *lane = &state->lanes[i];

            if (!state->rails[i].active)
                continue;
            complete_filled(&lane->ends[side], &after[side][i].counters);
            tallies[side][i].moved_bytes = lane->ends[state->from].measured.moved_bytes;
            tallies[side][i].counted_bytes =
                routing_counted_bytes(&lane->ends[side].filled, &after[side][i].counters,
                                      side == state->from, mtu_bytes(lane));
        }
    }
    for (int side = 0; side < 2 && transfer_is_bandwidth(state->now); side++)
        judge_routes(run, side, tallies[side]);
    for (size_t i = 0; i < run->job->lane_count; i++) {
        const struct rdma_end *ends = state->lanes[i].ends;
        const struct interval intervals[2] = {{&ends[0].filled, &after[0][i].counters},
                                              {&ends[1].filled, &after[1][i].counters}};

        if (state->rails[i].active)
            add_measured_sample(run, i, intervals,
                                tallies[0][i].route == ROUTE_PROVEN &&
                                    tallies[1][i].route == ROUTE_PROVEN);
    }
}

void rdma_add_samples(struct job_run *run, struct rdma_outcome *const after[2])
{
    struct rdma_state *state = run->state;

    for (int from = state->now->from; from <= transfer_last_from(state->now); from++) {
        state->from = from;
        add_samples_of_direction(run, after);
    }
}

/* A value that is NULL, as json_real gives for what is not finite, leaves the key out. */
static void set(json_t *figures, const char *key, json_t *value)
{
    json_object_set_new_nocheck(figures, key, value);
}

static json_t *describe_end(const struct job_run *run, size_t lane, int side)
{
    const struct rdma_state *state = run->state;
    const struct rdma_end *end = &state->lanes[lane].ends[side];
    const char *way = registration_names[end->registration];
    int tos = traffic_class_tos(run->job, run->settings, lane, side);
    int sl = traffic_class_sl(run->job, run->settings, side);

    return json_pack("{s:o, s:s, s:o, s:i, s:i}", "gid", json_text(end->endpoint.gid),
                     "registration", *way ? way : "host", "gpu", json_text(end->gpu), "tos",
                     MAX(tos, 0), "sl", MAX(sl, 0));
}

static json_t *with_rises(json_t *end, json_t *rises)
{
    if (!rises)
        return json_incref(end);
    end = json_copy(end);
    set(end, "counters", json_incref(rises));
    return end;
}

/* `ends` are from describe_end. */
static json_t *describe_sample(const struct rdma_lane *lane, json_t *const ends[2],
                               const struct sample *sample, const struct rdma_figures *figures)
{
    const struct rdma_endpoint *a = &lane->ends[0].endpoint, *b = &lane->ends[1].endpoint;
    json_t *json = json_object();

    set(json, "moved_bytes", json_integer(figures->moved_bytes));
    set(json, "checked_bytes", json_integer(figures->checked_bytes));
    set(json, "buffer_bytes", json_integer(MIN(a->size_bytes, b->size_bytes)));
    set(json, "mtu_bytes", json_integer(mtu_bytes(lane)));
    set(json, "connection", json_string(a->cm_port == UNKNOWN ? "verbs" : "rdma-cm"));
    set(json, "from", with_rises(ends[sample->from], figures->rises[sample->from]));
    set(json, "to", with_rises(ends[!sample->from], figures->rises[!sample->from]));
    if (figures->moved_bytes > 0)
        set(json, "checked_share",
            json_real((double)figures->checked_bytes / (double)figures->moved_bytes));
    if (sample->test == TEST_READ_COLD) {
        set(json, "register_ms", json_real(register_ms(lane)));
        set(json, "connect_ms", json_real(connect_ms(lane)));
        set(json, "read_ms", json_real(figures->elapsed_ms));
    } else if (sample->test == TEST_LATENCY) {
        set(json, "p99_us", json_real(figures->p99_us / 2));
        set(json, "round_trips", json_integer(figures->round_trips));
    } else {
        set(json, "window_ms", json_real(figures->elapsed_ms));
        set(json, "counted", json_boolean(figures->counted));
    }
    if (figures->intervals) {
        set(json, "intervals", json_integer(figures->intervals));
        set(json, "stalled_ms", json_integer(sample->stalled_ms));
    }
    return json;
}

void rdma_add_figures(struct job_run *run)
{
    const struct rdma_state *state = run->state;

    for (size_t lane = 0; lane < run->job->lane_count && !run->job->reach; lane++) {
        json_t *const ends[2] = {describe_end(run, lane, 0), describe_end(run, lane, 1)};

        for (size_t i = 0; i < run->result.sample_count; i++) {
            struct sample *sample = &run->result.samples[i];

            if (sample->lane == lane && sample->outcome == OUTCOME_MEASURED)
                sample->figures =
                    describe_sample(&state->lanes[lane], ends, sample, &state->figures[i]);
        }
        json_decref(ends[0]);
        json_decref(ends[1]);
    }
}

static void note_class(struct job_run *run, size_t lane, int side)
{
    struct strings notes = traffic_class_notes(run->job, run->settings, lane, side);

    for (size_t i = 0; i < notes.count; i++)
        note(run, notes.items[i]);
    strings_free(&notes);
}

/*
 * The peer has no part in what fails this early, so both ends of a lane may be reported. A reach
 * probe has only one answer for a lane.
 */
void rdma_take_opened(struct job_run *run, size_t lane, int side, struct rdma_outcome *opened)
{
    struct rdma_state *state = run->state;

    if (opened->symptom != SYMPTOM_NONE && (state->rails[lane].active || !run->job->reach))
        end_lane(run, lane, side,
                 opened->symptom == SYMPTOM_UNSUPPORTED ? OUTCOME_NOT_TESTABLE
                 : opened->symptom == SYMPTOM_LIMITED   ? OUTCOME_LIMITED
                                                        : OUTCOME_NOT_READY,
                 detail_of(run, lane, side, opened));
    else if (opened->symptom == SYMPTOM_NONE && !run->job->small_buffer &&
             opened->endpoint.size_bytes < run->settings->size_bytes)
        note(run,
             "some buffers are smaller than --size, to fit the memlock limit (ulimit -l) or RAM");
    if (opened->symptom == SYMPTOM_NONE)
        note_class(run, lane, side);
    state->confirming |= opened->endpoint.cm_port != UNKNOWN;
    job_run_keep_counters(run, &opened->counters);
    state->lanes[lane].ends[side] =
        (struct rdma_end){opened->endpoint, opened->registration, opened->gpu, opened->elapsed_ms,
                          .opened = opened->counters};
    *opened = (struct rdma_outcome){.detail = opened->detail, .events = opened->events};
}

bool rdma_take_filled(struct job_run *run, int side, size_t n)
{
    struct rdma_outcome *filled = rdma_take(run, side, n);
    struct rdma_state *state = run->state;

    for (size_t i = 0; filled && i < run->job->lane_count; i++) {
        struct counters earlier = state->lanes[i].ends[side].filled;

        state->lanes[i].ends[side].filled = filled[i].counters;
        filled[i].counters = earlier; /* to be freed with the reply */
    }
    return filled != NULL;
}
