/* Whether a node is in use by others, from what its agent has seen. */
#pragma once

#include "campaign/job/job.h"
#include "model/settings.h"
#include "protocol/activity.h"

/* What to ask the agent. It borrows from `facts`. Ports that the options leave out do not count. */
struct watch busy_question(const struct settings *settings, const struct node_facts *facts);
void busy_question_free(struct watch *watch);

/* Adds what the answer comes to. False if it is for another number of ports. */
bool busy_read(const struct settings *settings, const struct node_facts *facts,
               const struct activity *answer, struct usage *out);

void usage_free(struct usage *usage);
