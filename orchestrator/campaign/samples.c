/* From a job's samples to stored measurements, and to each leg's pass or trial. */
#include <math.h>
#include <stdlib.h>

#include "campaign/live.h"
#include "campaign/output.h"
#include "campaign/sitting.h"
#include "common/number_text.h"

static void record(const struct sitting *s, const struct sample *sample,
                   enum measurement_status status, const char *error)
{
    struct end *const *ends = s->pair->job_legs[sample->lane]->ends;
    const struct end *from = ends[sample->from], *to = ends[!sample->from];

    output_record(s->c,
                  (struct record){RECORD_MEASUREMENT, .measurement = {
                                                          .pair = s->pair->number,
                                                          .test = sample->test,
                                                          .status = status,
                                                          .node = {from->node, to->node},
                                                          .hca = {from->hca, to->hca},
                                                          .address = {from->address, to->address},
                                                          .gbps = sample->gbps,
                                                          .latency_us = sample->latency_us,
                                                          .figures = sample->figures,
                                                          .error = error,
                                                      }});
}

static void note_failure(struct lane_sheet *sheet, const struct sample *sample,
                         enum trouble trouble, const char *error)
{
    sheet->failed |= 1u << sample->test;
    if (sheet->worst && (trouble < sheet->trouble ||
                         (trouble == sheet->trouble && !(sample->gbps < sheet->worst->gbps))))
        return;
    sheet->worst = sample;
    sheet->trouble = trouble;
    sheet->error = error;
}

static enum leg_state one_sided_state(const struct sample *sample)
{
    if (sample->outcome == OUTCOME_NOT_TESTABLE)
        return test_check(sample->test) == CHECK_RDMA ? LEG_UNMEASURED : LEG_WAIVED;
    return sample->outcome == OUTCOME_BLOCKED || sample->outcome == OUTCOME_LIMITED ? LEG_UNMEASURED
                                                                                    : LEG_BROKEN;
}

/* Latency is taken without counters, so it goes by the transfers just before it. */
static bool mark_congestion(const struct sitting *s, const struct sample *sample)
{
    struct lane_sheet *sheet = &s->sheets[sample->lane];
    bool congested =
        sample->outcome == OUTCOME_MEASURED &&
        (sample->test == TEST_LATENCY ? sheet->congested
                                      : others_congest(s->c, s->pair, s->result, sample));

    sheet->congested |= congested;
    if (congested && sample->figures)
        json_object_set_new(sample->figures, "congested", json_true());
    return congested;
}

static void judge_sample(struct sitting *s, const struct sample *sample)
{
    struct lane_sheet *sheet = &s->sheets[sample->lane];
    const char *error = sample->detail ? sample->detail : "it failed";
    enum measurement_status status = MEASUREMENT_FAIL;
    int place = rated_place(sample->test);
    bool congested = mark_congestion(s, sample), excused = false;

    sheet->seen[sample->from] |= 1u << sample->test;
    if (sample->outcome > OUTCOME_CORRUPT) {
        sheet->one_sided = one_sided_state(sample);
        sheet->error = error =
            arena_text(s->c->arena, "%s: %s", node_id(s->c, s->pair->nodes[sample->side]), error);
        status = sheet->one_sided == LEG_BROKEN ? MEASUREMENT_FAIL : MEASUREMENT_SKIPPED;
    } else if (sample->outcome != OUTCOME_MEASURED) {
        note_failure(sheet, sample,
                     sample->outcome == OUTCOME_CORRUPT ? TROUBLE_CORRUPT : TROUBLE_DEAD, error);
    } else if (gates_need_gbps(sample->test) && !(sample->gbps > 0)) {
        note_failure(sheet, sample, TROUBLE_DEAD, error = "nothing was moved");
    } else if ((error = soak_gate(s->c, s->pair, sample))) {
        note_failure(sheet, sample, TROUBLE_DEAD, error);
    } else if ((error = gates_apply(s->c, s->pair, s->result, sample))) {
        if ((excused = congested))
            error = arena_text(s->c->arena, "%s, under congestion", error);
        note_failure(sheet, sample, TROUBLE_SLOW, error);
    } else {
        status = MEASUREMENT_PASS;
        sheet->passed[sample->from] |= 1u << sample->test;
    }
    sheet->own_failure |= status == MEASUREMENT_FAIL && !excused;
    if (place != UNKNOWN && sample->gbps > 0 &&
        !(sheet->gbps[place] > 0 && sheet->gbps[place] < sample->gbps))
        sheet->gbps[place] = (float)sample->gbps;
    if (s->result->broken && status == MEASUREMENT_FAIL && sample->outcome != OUTCOME_CORRUPT)
        record(s, sample, MEASUREMENT_SKIPPED,
               arena_text(s->c->arena, "%s (%s)", s->result->broken, error));
    else
        record(s, sample, status, error);
}

/* Records what was not measured as that, and returns whether there is any. */
static bool record_gaps(const struct sitting *s, size_t lane, const char *why)
{
    const struct job *job = &s->pair->job;
    bool any = false;

    for (enum test test = 0; test < TEST_COUNT; test++) {
        for (int from = 0; from < (job->one_way ? 1 : 2); from++) {
            if (!((job->tests & ~s->sheets[lane].seen[from]) >> test & 1))
                continue;
            record(s, &(struct sample){lane, test, from, .gbps = NAN, .latency_us = NAN},
                   MEASUREMENT_SKIPPED, why);
            any = true;
        }
    }
    return any;
}

/* A ping over a rail whose RDMA has just failed is evidence in that case, not a case of its own. */
static bool adds_to_rdma_trial(const struct sitting *s, const struct leg *ping, bool failed)
{
    for (size_t i = 0; ping->ends[0]->rdma && i < s->pair->leg_count; i++) {
        struct leg *rail = &s->pair->legs[i];

        if (rail->ends[0] == ping->ends[0]->rdma && rail->state == LEG_FAILED) {
            rail->trial->ping = failed ? MEASUREMENT_FAIL : MEASUREMENT_PASS;
            return failed;
        }
    }
    return false;
}

static void keep_pass(const struct sitting *s, struct leg *leg, const struct lane_sheet *sheet)
{
    struct pass pass = {s->c->round, sheet->congested, s->pair->number,
                        NULL,        s->load,          {sheet->gbps[0], sheet->gbps[1]}};

    if (s->pair->job.soak_ms && s->pair->soak_jobs > 1) { /* Keep the worst. */
        for (size_t i = 0; i < RATED_TESTS; i++)
            leg->pass.gbps[i] = fminf(leg->pass.gbps[i], pass.gbps[i]);
        leg->pass.congested |= pass.congested;
    } else if (s->pair->purpose == PURPOSE_SURVEY || !(leg->pass.load & ~s->load)) {
        leg->pass = pass; /* Keep the fullest. */
    }
}

static void judge_lane(const struct sitting *s, size_t lane)
{
    const struct lane_sheet *sheet = &s->sheets[lane];
    struct leg *leg = s->pair->job_legs[lane];
    bool ended = sheet->worst || sheet->one_sided, gaps;
    const char *problem = sheet->error;

    gaps = record_gaps(s, lane,
                       s->result->broken ? s->result->broken
                       : ended           ? "not run after the failure before it"
                                         : "the agent gave no figure");
    if (s->result->broken && sheet->trouble != TROUBLE_CORRUPT) /* Wrong bytes always count. */
        return;
    if (sheet->one_sided) {
        leg->state = sheet->one_sided;
    } else if (adds_to_rdma_trial(s, leg, sheet->worst != NULL)) {
        leg->state = LEG_WAIVED;
    } else if (sheet->worst) {
        leg->state = LEG_FAILED;
        trials_add_failure(s, leg, sheet);
        if (sheet->worst->gbps > 0)
            problem =
                arena_text(s->c->arena, "%s Gb/s, %s", figure(sheet->worst->gbps).text, problem);
    } else if (gaps) {
        leg->state = LEG_UNMEASURED;
        problem = "a sample is missing";
    } else {
        leg->state = LEG_PASSED;
        keep_pass(s, leg, sheet);
    }
    if (problem) {
        free(leg->problem);
        leg->problem = xstrdup(problem);
    }
    for (size_t i = 0;
         i < 2 * (size_t)RATED_TESTS && s->pair->purpose <= PURPOSE_RETEST && !sheet->congested;
         i++) {
        struct end *end = leg->ends[i % 2];

        if (!end->soak)
            end->best_gbps[i / 2] = fmaxf(end->best_gbps[i / 2], sheet->gbps[i / 2]);
    }
}

void samples_judge(struct campaign *c, struct pair *pair, const struct job_result *result)
{
    struct sitting s = {c, pair, result, .sheets = xcalloc(pair->job.lane_count, sizeof *s.sheets)};

    for (size_t i = 0; i < result->sample_count; i++)
        judge_sample(&s, &result->samples[i]);
    /* A rail that stopped half-way left the others a lighter load. */
    for (size_t lane = 0; lane < pair->job.lane_count && pair->job.check == CHECK_RDMA; lane++) {
        uint64_t bit = rail_bit(end_lane(c, pair->job_legs[lane]->ends[0])->rail);

        if (s.sheets[lane].one_sided || s.sheets[lane].trouble != TROUBLE_SLOW)
            continue;
        s.load |= bit;
        s.crowd |= s.sheets[lane].worst ? bit : 0;
    }
    for (size_t lane = 0; lane < pair->job.lane_count; lane++)
        judge_lane(&s, lane);
    free(s.sheets);
}
