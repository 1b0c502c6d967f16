/* What the agents of a fleet answer, and how long each request takes them. It does no I/O. */
#pragma once

#include "protocol/message.h"
#include "tests/fleet/mlx5.h"

struct answers *answers_create(const struct cluster *cluster, struct traffic *traffic,
                               enum counter_set counters);
void answers_destroy(struct answers *answers);

/* Starts a node's next request and its reply. Returns the time until it is to be finished. */
double answers_begin(struct answers *answers, int node, const struct message *request,
                     double now_ms, struct message *reply);

/* Completes the reply, and adds what a real agent would log. */
void answers_finish(struct answers *answers, int node, const struct message *request, double now_ms,
                    struct message *reply, struct strings *log);

/* For a node whose agent has ended. */
void answers_drop(struct answers *answers, int node, double now_ms);
