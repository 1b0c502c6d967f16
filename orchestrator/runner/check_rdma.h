/*
 * The `rdma` check: what the agents are asked, in the order of protocol/rdma.h. A rail that fails
 * leaves the later steps. To spare round trips, each transfer's fills go out with the connects or
 * with the check before them. A reach probe only opens, connects, reads once and closes.
 */
#pragma once

#include "runner/job_run.h"

extern const struct check_ops rdma_ops;
