/* What differs in the hardware and software of one machine between two campaigns. */
#pragma once

#include "db/nodes.h"
#include "history/difference.h"

/* Adds the change, unless both texts are the same. Its texts are copied. */
void changes_add(struct changes *changes, const char *node, const char *what, const char *before,
                 const char *after);

/* Adds what differs in the hardware and its software; nothing unless both campaigns reached it. */
int changes_between(struct db *db, const struct campaign_node *then,
                    const struct campaign_node *now, struct changes *out, struct error *err);

/* Its two parts: what the node says of itself, and what its provider says of its image. */
void changes_of_facts(struct changes *out, const char *node, const struct node_facts *then,
                      const struct node_facts *now);
void changes_of_image_id(struct changes *out, const char *node, const char *then, const char *now);
