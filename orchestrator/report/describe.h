/* Words and lookups that the formats share. Private to report/. The caller frees each string. */
#pragma once

#include "db/rows.h"

/* "Campaign 7 failed: 2 faults in 64 nodes, 3 rounds, 41 s" */
char *describe_verdict(const struct campaign_rows *rows);

/* "gpu03 mlx5_1", "gpu03 and gpu04 mlx5_1"; without a node, "fabric mlx5_1" or "provider". */
char *describe_subject(enum finding_kind kind, const char *node, const char *peer, const char *hca);

/* "gpu17 mlx5_4  read at 104 Gb/s, 0.53 of its like median (196)" */
char *describe_slow(const struct card_row *card);

char *describe_followup(const struct followup_row *followup);
char *describe_obeyed(const struct obeyed_row *exclusion);

/* What a rerun would be for, or NULL where it has nothing to do. Not to be freed. */
const char *describe_next(const struct campaign_rows *rows);

/* Whether the check was among the settings in effect. */
bool describe_wanted(const struct campaign_rows *rows, enum check check);

/* Its status, or "partner". Not to be freed. */
const char *describe_standing(const struct node_row *node);

/* The IDs of the judged nodes whose status has its bit in `statuses`. */
void describe_nodes(const struct campaign_rows *rows, unsigned statuses, struct strings *out);

#define NOTES_HEADING "What this campaign did not prove, and other notes"
