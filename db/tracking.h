/* Enters a finding among the open ones, in the transaction that stores it. Private to db/. */
#pragma once

#include "db/sql.h"
#include "model/record.h"

/* Rows of the database. */
struct tracked_part {
    int64_t node;
    int64_t hca; /* or UNKNOWN */
};

struct tracking {
    int64_t serial; /* the finding's row */
    struct demand demand;
    struct tracked_part *parts; /* none for a finding on the fleet as a whole */
    size_t part_count;
    int64_t compared; /* how many nodes the campaign has reached */
};

int tracking_enter(struct db *db, const struct tracking *tracking, struct error *err);

/* Goes with the withdrawal of a campaign's verdicts. */
int tracking_withdraw(struct db *db, int64_t campaign, struct error *err);
