/* Sharing the cluster with other people's jobs. */
#pragma once

#include "campaign/pair.h"

/* others.c: takes in a look at a node. Returns whether the node is now to be left alone. */
bool others_take_usage(struct campaign *c, size_t place, const struct usage *usage);

/* others.c: whether a figure was taken under congestion that the two ends did not cause. */
bool others_congest(struct campaign *c, const struct pair *pair, const struct job_result *result,
                    const struct sample *sample);

/* others.c: says what was done to nodes in use. */
void others_conclude(struct campaign *c);

/* passive.c: a job for each node, whose `pair` is the node. Returns how many. */
size_t passive_start(struct campaign *c);
void passive_take_result(struct campaign *c, const struct job_result *result);

/* passive_compare.c: sums up the ports' traffic, and points out those that carry little. */
void passive_compare(struct campaign *c);

/* passive.c: also where it never started. */
void passive_free(struct campaign *c);

/*
 * link_errors.c: findings from the error counters of one port, since its last reading if it has had
 * one.
 */
void link_errors_judge(struct campaign *c, size_t node, struct hca *hca,
                       const struct port_window *window);
