/* What differs between two visits to one machine. */
#pragma once

#include "db/nodes.h"
#include "model/change.h"

/* A smaller change of a bandwidth is never shown, however steady the history. */
#define LEAST_CHANGE 0.10

/* Adds the change, unless both texts are the same. Its texts are copied. */
void changes_add(struct changes *changes, const char *node, const char *hca, const char *what,
                 const char *before, const char *after);

/* Adds what differs in the hardware and its software; nothing unless both visits reached it. */
int changes_between(struct db *db, const struct campaign_node *then,
                    const struct campaign_node *now, struct changes *out, struct error *err);

/* Its two parts: what the node says of itself, and what its provider says of its image. */
void changes_of_facts(struct changes *out, const char *node, const struct node_facts *then,
                      const struct node_facts *now);
void changes_of_image_id(struct changes *out, const char *node, const char *then, const char *now);

/* The steepest fall comes first. */
void changes_sort_figures(struct figure_change *figures, size_t count);
