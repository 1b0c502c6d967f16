/* Private to samples.c and trials.c. */
#pragma once

#include "campaign/pair.h"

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

/* trials.c: adds this job's failure to the leg's trial, which it opens if need be. */
void trials_add_failure(const struct sitting *s, struct leg *leg, const struct lane_sheet *sheet);
