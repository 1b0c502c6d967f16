/* Whether a node is in use by others, from what its agent has seen. */
#pragma once

#include "campaign/job.h"
#include "protocol/activity.h"

/* What to ask the agent. It borrows from `facts`, but the caller frees `ports`. */
struct watch busy_question(const struct node_facts *facts);

/* Adds what the answer comes to. False if it is for another number of ports. */
bool busy_read(const struct node_facts *facts, const struct activity *answer, struct usage *out);

void usage_free(struct usage *usage);
