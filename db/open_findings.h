/* The findings that are followed until they close. The caller frees each `out` either way. */
#pragma once

#include "model/part_retest.h"
#include "model/record.h"

struct batch;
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

/* The rest is private to db/. Its numbers are rows, or a batch's placeholders for them. */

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
    int64_t time_s;   /* for a campaign that has not ended */
};

struct finding_place {
    int64_t campaign;
    int64_t node;
    int64_t peer;
    bool verdict;
};

/* Opens a finding that is stored already. */
void open_findings_track(struct batch *batch, const struct tracking *tracking);

/* Stores a finding and opens it. Of `tracking` it needs the parts, `compared` and `time_s`. */
void open_findings_store(struct batch *batch, struct finding_place place,
                         const struct finding *finding, struct tracking tracking);

/* A finding follows its card as soon as any campaign sees that, even one that is then killed. */
void open_findings_follow_card(struct batch *batch, int64_t hca, const char *guid, int port);

void open_findings_withdraw_verdicts(struct batch *batch, int64_t campaign);
