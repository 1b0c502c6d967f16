/* The words and groupings that the formats share. The caller frees each string. */
#pragma once

#include "db/rows.h"

/* "Campaign 7 failed: 2 faults in 64 nodes, 3 rounds, 41 s" */
char *describe_verdict(const struct campaign_rows *rows);

/* "gpu03 mlx5_1", "gpu03 and gpu04 mlx5_1"; without a node, "fabric mlx5_1" or "provider". */
char *describe_subject(enum finding_kind kind, const char *node, const char *peer, const char *hca);

/* "gpu17 mlx5_4  read at 104 Gb/s, 0.53 of its peers' median (196)" */
char *describe_slow(const struct card_row *card);

char *describe_followup(const struct followup_row *followup);
char *describe_obeyed(const struct obeyed_row *exclusion);

/* What a rerun would be for, or NULL where it has nothing to do. Not to be freed. */
const char *describe_next(const struct campaign_rows *rows);

/* Whether the check was among the settings in effect. */
bool describe_wanted(const struct campaign_rows *rows, enum check check);

/* Its status, or "partner". Not to be freed. */
const char *describe_status(const struct node_row *node);

#define NOTES_HEADING "What this campaign did not prove, and other notes"

/* Findings that differ only in their node and evidence; warnings on the same nodes, also in HCA. */
struct group {
    const struct finding_row **members;
    size_t count;
    struct strings nodes;
    struct strings hcas;
};

struct groups {
    struct group *items; /* the most urgent first */
    size_t count;
};

/* Without `fold`, each finding is a group of its own. */
struct groups groups_create(const struct campaign_rows *rows, bool fold);

/* "gpu[03-04] mlx5_[1-2]", with each list cut to about `width`. The caller frees it. */
char *group_subject(struct group *group, size_t width);

/* What tells a member from the others: "gpu03", "mlx5_1", both, or "". The caller frees it. */
char *group_describe_member(const struct group *group, const struct finding_row *member);

void groups_free(struct groups *groups);

/* A finding under the name of its node, or of its peer. */
struct mention {
    const char *node;
    const struct finding_row *finding;
};

struct mentions {
    struct mention *items;
    size_t count;
};

/* The caller frees `items`. */
struct mentions mentions_create(const struct campaign_rows *rows);

/* The part of `all` that names `node`, faults first. NULL stands for the fabric. */
struct mentions mentions_of(const struct mentions *all, const char *node);
