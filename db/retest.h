/* Holds earlier findings against one campaign, and stores what that settles. */
#pragma once

#include "db/open_findings.h"
#include "db/rows.h"
#include "model/roster.h"

/* A part of an earlier finding that a finding of the campaign names again. */
struct repeat {
    const struct open_finding *earlier;
    const struct open_part *part;
    const struct open_finding *later;
};

struct retest {
    int campaign;
    const struct roster *roster; /* the campaign's, or NULL where that is no longer at hand */
    struct open_findings earlier;
    bool concluding; /* the campaign has ended, though that is not stored yet */

    /* Set by retest_judge, which also sets the `result` of each open part of `earlier`. */
    struct open_findings later; /* the campaign's own */
    bool *known;                /* for each of `later`: it is an earlier finding again */
    enum severity *worst_later; /* for each of `earlier`: the worst of `later` against its parts */
    struct repeat *repeats;
    size_t repeat_count;
    int64_t first_node; /* the row of the roster's first node */
};

/* Only reads. A campaign that did not end proves nothing. */
int retest_judge(struct db *db, struct retest *retest, struct error *err);

/* Of one of `earlier`, once it has been judged. */
enum followup_outcome retest_outcome(const struct open_finding *finding);

/* Stores the states of the parts, and the nodes' latest verdicts. Call it inside a transaction. */
int retest_store(struct db *db, const struct retest *retest, struct error *err);

void retest_free(struct retest *retest);
