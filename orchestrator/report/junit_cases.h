/*
 * A case for each check, tool and rail. Each is of the whole fleet, so that their number does not
 * grow with it.
 */
#pragma once

#include "db/query.h"
#include "history/pool.h"
#include "report/describe.h"

enum result {
    RESULT_PASS,
    RESULT_FAILURE,
    RESULT_ERROR,
    RESULT_SKIPPED,
    RESULT_COUNT
};

struct fleet_case {
    const char *class;
    const char *name;
    enum result result;
    char *account;            /* what was measured, or why it is not green */
    struct mentions findings; /* faults first */
};

struct fleet_cases {
    struct fleet_case *items;
    size_t count;
    struct pool texts;
};

/* Whether the finding is one of those that kept the campaign from passing. */
bool finding_fails(const struct campaign_row *campaign, const struct finding_row *finding);

/* Whether a standing exclusion kept the whole node out. */
bool node_is_excluded(const struct campaign_rows *rows, const struct node_row *node);

/* The cases borrow from `rows`. The caller frees them also after a failure. */
int fleet_cases_read(struct db *db, const struct campaign_rows *rows, struct fleet_cases *out,
                     struct error *err);
void fleet_cases_free(struct fleet_cases *cases);
