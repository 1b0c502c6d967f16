/* Two nodes tested against each other in one round: their attempts, jobs and result. */
#pragma once

#include "campaign/state.h"

/* Two figures of one rail that lie within this factor count as the same. */
#define SAME_FIGURE 1.15

enum purpose {
    PURPOSE_SURVEY, /* looks for failures; a failed rail is excluded and another takes its place */
    PURPOSE_RETEST, /* follows a failure up; a failed lane is repeated */
    PURPOSE_ALONE,  /* runs slow rails one at a time */
    PURPOSE_LOOPBACK, /* between the HCAs of a node that has no partner */
};

/* One lane in one pair. */
struct leg {
    struct end *ends[2];
    bool wanted;  /* the pair was made for its sake */
    bool ballast; /* convicted already, and there only as load */
    bool due;     /* in this attempt */
    bool soaking; /* an end of it has yet to pass a soak */
    bool excluded;
    enum leg_state {
        LEG_UNRUN,
        LEG_PASSED,
        LEG_FAILED,     /* between the two ends */
        LEG_BROKEN,     /* by one end's own fault */
        LEG_UNMEASURED, /* a sample is missing, through nobody's fault */
        LEG_WAIVED,     /* the test does not apply */
    } state;            /* after its latest job */
    struct pass pass;   /* its latest */
    struct trial *trial;
    char *problem; /* why it last did not pass */
};

struct pair {
    size_t number;
    size_t nodes[2];
    enum purpose purpose;
    struct leg *legs; /* in the order of node a's HCAs */
    size_t leg_count;
    int attempt;
    int64_t deadline_ms;
    int64_t soak_end_ms; /* 0 unless a soak is under way */
    int soak_jobs;       /* of this attempt */
    int jobs;
    unsigned repeated; /* a bit for each check that was run again, since its program had failed */
    struct job job;
    struct leg **job_legs; /* NULL while no job is out */
};

/* pair.c: adds a pair to this round. The caller then adds its legs. */
struct pair *pair_plan(struct campaign *c, size_t a, size_t b, enum purpose purpose);
struct leg *pair_add_leg(struct pair *pair, struct end *a, struct end *b);

/* These return whether the pair goes on, with a job out. If not, it has been ended and freed. */
bool pair_start(struct campaign *c, struct pair *pair);
bool pair_take_result(struct campaign *c, struct pair *pair, const struct job_result *result);

/* Ends and frees it. `unfinished` is why it could not go on, or NULL when it has run its course. */
void pair_end(struct campaign *c, struct pair *pair, const char *unfinished);
void pair_free(struct pair *pair);

/* Where a lane is repeated, a failure beside a pass was a fluke; a survey goes by the last word. */
bool leg_passed(const struct pair *pair, const struct leg *leg);

static inline bool leg_is_rdma(const struct campaign *c, const struct leg *leg)
{
    return end_is_rdma(c, leg->ends[0]);
}

/* grade.c: sets the record's status and reason. */
void grade_pair(struct campaign *c, const struct pair *pair, struct pair_record *record);

/* attempts.c: marks the legs that are due in the next attempt. False when there is to be none. */
bool attempts_choose(struct campaign *c, struct pair *pair);

/* jobs.c: makes the attempt's next job from the legs that are due. False when none is left. */
bool jobs_issue(struct campaign *c, struct pair *pair);

/* gates.c: which gate a sample's figure does not pass, in words, or NULL. */
const char *gates_apply(struct campaign *c, const struct pair *pair,
                        const struct job_result *result, const struct sample *sample);

/* gates.c: the figure that a sample's lane has to reach to pass every gate, or 0. */
double gates_highest_gbps(struct campaign *c, const struct pair *pair,
                          const struct job_result *result, const struct sample *sample);
bool gates_need_gbps(enum test test);

/* samples.c: judges and records the samples of a job, and sets the state of its legs. */
void samples_judge(struct campaign *c, struct pair *pair, const struct job_result *result);

/* symptoms.c: findings from what one end of a job shows by itself. */
void symptoms_judge(struct campaign *c, const struct pair *pair, const struct job_result *result);

/* symptoms.c: holds a job that could not be carried through against one of its nodes. */
void symptoms_count_broken(struct campaign *c, const struct pair *pair,
                           const struct job_result *result, int side);

/* soak.c: around an attempt's start, and each job's start and end. */
void soak_begin(struct campaign *c, struct pair *pair);
void soak_shape_job(struct campaign *c, struct pair *pair);
void soak_go_on(struct campaign *c, struct pair *pair);

/* soak.c: why a sample of a soak fails whatever its figure, or NULL. */
const char *soak_gate(struct campaign *c, const struct pair *pair, const struct sample *sample);

/* soak.c: part of a soak is no pass. */
void soak_break_off(struct pair *pair);
void soak_conclude(struct campaign *c);

/* loopback.c */
void loopback_plan(struct campaign *c, size_t place);
bool loopback_choose(struct campaign *c, struct pair *pair);
void loopback_conclude(struct campaign *c, const struct pair *pair);
