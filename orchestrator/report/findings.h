/* Two ways to arrange a campaign's findings. Private to report/. */
#pragma once

#include "db/rows.h"

/* Findings that differ only in their node and evidence. */
struct group {
    const struct finding_row **members;
    size_t count;
    struct strings nodes;
};

struct groups {
    struct group *items; /* the most urgent first */
    size_t count;
};

/* Without `fold`, each finding is a group of its own. */
struct groups groups_create(const struct campaign_rows *rows, bool fold);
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
