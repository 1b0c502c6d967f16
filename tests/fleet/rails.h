/* What the agents of a fleet answer to the RDMA requests. It does no I/O. */
#pragma once

#include "protocol/message.h"
#include "tests/fleet/mlx5.h"

struct rails *rails_create(const struct cluster *cluster, struct traffic *traffic,
                           enum counter_set counters);
void rails_destroy(struct rails *rails);

/* Returns how long the request takes, or -1 with the reason for refusing it. */
double rails_begin(struct rails *rails, int node, const struct message *request, double now_ms,
                   struct error *err);

/* Answers the request that began last, and adds what a real agent would log. */
void rails_finish(struct rails *rails, int node, const struct message *request, double now_ms,
                  struct rdma_outcomes *out, struct strings *log);

/* For a node whose agent has ended. */
void rails_drop(struct rails *rails, int node, double now_ms);
