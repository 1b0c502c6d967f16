/* The findings that are followed until they close. The caller frees each `out` either way. */
#pragma once

#include "model/open_finding.h"
#include "model/record.h"

struct db;

/* The parts of each have their `seen_node` in `campaign`. */

/* Those of earlier campaigns with an open part on one of its nodes. */
int open_findings_on_nodes(struct db *db, int campaign, struct open_findings *out,
                           struct error *err);

/* The same of all campaigns, with each card where it was last seen, be that later. */
int open_findings_last_seen_on(struct db *db, int campaign, struct open_findings *out,
                               struct error *err);

/* Adds those that `origin` made, open or not. */
int open_findings_add_made_by(struct db *db, int origin, int campaign, struct open_findings *out,
                              struct error *err);

/* `node` is a part's `seen_node`. */
int open_findings_see_node(struct db *db, int64_t node, struct seen_node *out, struct error *err);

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
    enum node_status node_status;
    bool stops_port;
    int64_t compared; /* how many nodes the campaign has reached */
};

int tracking_enter(struct db *db, const struct tracking *tracking, struct error *err);

/* Goes with the withdrawal of a campaign's verdicts. */
int tracking_withdraw(struct db *db, int64_t campaign, struct error *err);
