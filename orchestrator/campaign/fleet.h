/* From what the nodes report to what will be tested, in the order of the calls. */
#pragma once

#include "campaign/state.h"

/* stock.c: awaits none of the nodes that are not logged in to. */
void stock_pass_over(struct campaign *c);

/* stock.c: once no node is awaited, judges what each shows by itself, and lays out the lanes. */
void stock_take(struct campaign *c);

/* fleet.c: takes in a node's HCAs and decides which of them are to be tested. */
void fleet_admit(struct campaign *c, size_t place, const struct node_report *report);

/* fleet.c: once no node is awaited, sorts them into kinds and groups. */
void fleet_arrange(struct campaign *c);

/* fleet.c: what makes nodes alike: the shape, or else the machine model. May be NULL. */
char *fleet_model_of(const struct campaign *c, size_t node);

/* rails.c: gives each HCA its fleet-wide rail. */
void rails_assign(struct campaign *c);

/* The node's HCA on a rail, or NULL. */
struct hca *rails_hca_of(const struct node *node, size_t rail);

/* choice.c: applies --hca and --exclude-hca, and reports what they name in vain. */
void choice_apply(struct campaign *c);

/* Whether the list has the HCA's own name, with or without its port. */
bool choice_lists(const struct strings *list, const struct hca *hca);

/* readiness.c: adds what HCAs the node has to a finding's evidence. */
void readiness_add_inventory(struct campaign *c, const struct node *node, struct finding *finding);

/* readiness.c: what keeps a node from the tests asked for, whatever its peers are like. */
void readiness_judge(struct campaign *c);

/* A fault, unless the node has the HCAs that --rails asks for without the one at issue. */
enum severity readiness_severity(const struct campaign *c, size_t node);

/* links.c and mismatch.c: the `links` check, which holds each node against its like peers. */
void links_judge(struct campaign *c);
void mismatch_judge(struct campaign *c);

/* expect.c: holds each node against --expect and --baseline. */
void expect_judge(struct campaign *c);

/* pcie.c: the end's part of a PCIe link that it shares with rails of `load`, or INFINITY. */
double pcie_share_gbps(const struct campaign *c, const struct end *end, uint64_t load);
double pcie_pair_share_gbps(const struct campaign *c, struct end *const ends[2], uint64_t load);

/* gates.c: why a figure under `load` is too far below the fleet's median, or NULL. */
const char *gates_apply_median(struct campaign *c, struct end *const ends[2], enum test test,
                               double gbps, uint64_t load, double *floor);

/* lanes.c: makes the lanes of the pair checks, and each node's ends. */
void lanes_build(struct campaign *c);

/* coverage.c: says where one of these checks cannot run for want of an address. */
void coverage_judge(struct campaign *c, unsigned checks);

/* The node's end of a lane, or NULL. */
struct end *lanes_end_of(const struct node *node, size_t lane);

/* Its end of the lane of another node's `end`, if a test between the two means something. */
struct end *lanes_counterpart(const struct node *node, const struct end *end);
