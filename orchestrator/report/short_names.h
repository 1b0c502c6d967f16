/*
 * Reports for people call a node by its provider's name where its ID is long. Campaigns are stored
 * with IDs, so the names are put in when one is shown.
 */
#pragma once

#include "common/string_map.h"
#include "db/rows.h"

struct short_name {
    char *id;
    char *name;
    bool not_good; /* the node is neither good nor a partner */
};

/* Zeroed, it changes nothing. */
struct short_names {
    struct short_name *items; /* in the order of the nodes */
    size_t count;
    struct string_map by_id;
    struct string_map by_name;
    size_t *lengths; /* of the IDs, each once, the longest first */
    size_t length_count;
};

/* A node keeps its ID if its name is no shorter, or could mean another node. */
struct short_names short_names_create(const struct campaign_rows *rows);
void short_names_free(struct short_names *names);

/* Replaces each ID, also in a sentence or a folded list, in every text of `value`. */
void short_names_apply(const struct short_names *names, const struct schema *schema, void *value);
void short_names_apply_to_text(const struct short_names *names, char **text);

/* The ID of the node that is shown as `shown`. */
const char *short_names_id(const struct short_names *names, const char *shown);
