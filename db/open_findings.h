/* Reads the open findings. The caller frees each `out` with schema_free, also after a failure. */
#pragma once

#include "db/db.h"
#include "model/open_finding.h"
#include "model/proof.h"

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
