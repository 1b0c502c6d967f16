/* From a job's samples to stored measurements, and to each leg's pass or trial. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "campaign/evidence.h"
#include "campaign/live.h"
#include "campaign/output.h"
#include "model/figure.h"

/* A job under judgement. */
struct sitting {
    struct campaign *c;
    struct pair *pair;
    const struct job_result *result;
    uint64_t load;
    uint64_t crowd;
    struct lane_sheet {
        unsigned seen[2]; /* a bit for each test, by direction */
        unsigned passed[2];
        unsigned failed;
        const struct sample *worst; /* of those that failed between the ends */
        enum trouble trouble;       /* TROUBLE_SLOW also where nothing failed */
        const char *error;
        enum leg_state one_sided; /* what an end's own symptom makes of it, or LEG_UNRUN */
        float gbps[RATED_TESTS];
        bool congested;   /* during some transfer */
        bool own_failure; /* one that congestion does not explain */
    } * sheets;
};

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
    return sample->outcome == OUTCOME_BLOCKED ? LEG_UNMEASURED : LEG_BROKEN;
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
            output_text(s->c, "%s: %s", node_id(s->c, s->pair->nodes[sample->side]), error);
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
            error = output_text(s->c, "%s, under congestion", error);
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
               output_text(s->c, "%s (%s)", s->result->broken, error));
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

static struct trial *open_trial(const struct campaign *c, struct end *const ends[2])
{
    struct trial *trial = xcalloc(1, sizeof *trial);

    *trial = (struct trial){.ends = {ends[0], ends[1]}, .round = c->round, .witness = UNKNOWN};
    for (int side = 0; side < 2; side++)
        if (ends[side]->standing == STANDING_CLEAR && ends[!side]->standing != STANDING_CLEAR &&
            ends[!side]->trial_count)
            trial->witness = side;
    for (size_t i = 0; i < ends[0]->trial_count; i++)
        trial->rematch |= trial_partner(ends[0]->trials[i], ends[0]) == ends[1] &&
                          !ends[0]->trials[i]->recovered && ends[0]->standing == STANDING_CLEAR &&
                          ends[1]->standing == STANDING_CLEAR;
    return trial;
}

static bool mentions(const char *line, const char *hca)
{
    size_t length = strcspn(hca, ":");

    for (const char *at = line; (at = memmem(at, strlen(at), hca, length)); at += length)
        if (!isalnum((unsigned char)at[length]))
            return true;
    return false;
}

/* The log's last line about this HCA, since other rails went on after it; else its last of all. */
static char *last_words(const struct strings *log, const char *hca)
{
    for (size_t i = log->count; hca && *hca && *hca != ':' && i > 0; i--)
        if (mentions(log->items[i - 1], hca))
            return xstrdup(log->items[i - 1]);
    return log->count ? xstrdup(log->items[log->count - 1]) : NULL;
}

static void add_to_trial(const struct sitting *s, struct leg *leg, const struct lane_sheet *sheet)
{
    const struct sample *worst = sheet->worst;
    struct trial *trial = leg->trial ? leg->trial : (leg->trial = open_trial(s->c, leg->ends));
    /* Short of wrong bytes, the best attempt says the most: worse ones may be chance. */
    bool says_more = trial->attempts++ == 0 || sheet->trouble == TROUBLE_CORRUPT ||
                     (sheet->trouble == TROUBLE_SLOW &&
                      (trial->trouble == TROUBLE_DEAD ||
                       (trial->trouble == TROUBLE_SLOW && worst->gbps > trial->gbps)));

    trial->congested = !sheet->own_failure && (trial->congested || trial->attempts == 1);
    for (enum test test = 0; test < TEST_COUNT; test++)
        trial->failures[test] = (uint8_t)(trial->failures[test] + (sheet->failed >> test & 1));
    if (!says_more)
        return;
    trial->trouble = sheet->trouble;
    trial->load = s->load;
    trial->crowd = s->crowd;
    trial->test = worst->test;
    trial->from = worst->from;
    trial->one_way = sheet->passed[!worst->from] >> worst->test & 1;
    trial->gbps = worst->gbps;
    free(trial->error);
    trial->error = xstrdup(sheet->error);
    for (int side = 0; side < 2; side++) {
        free(trial->logs[side]);
        trial->logs[side] = last_words(&s->result->logs[side], end_label(s->c, leg->ends[side]));
    }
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
    struct pass pass = {
        s->c->round,     s->pair->number, NULL, s->load, {sheet->gbps[0], sheet->gbps[1]},
        sheet->congested};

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
        add_to_trial(s, leg, sheet);
        if (sheet->worst->gbps > 0)
            problem = output_text(s->c, "%s Gb/s, %s", figure(sheet->worst->gbps).text, problem);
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
        float *best = &leg->ends[i % 2]->best_gbps[i / 2];

        *best = fmaxf(*best, sheet->gbps[i / 2]);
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
