/* Two ways to arrange a campaign's findings. Private to report/. */
#pragma once

#include "db/rows.h"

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
