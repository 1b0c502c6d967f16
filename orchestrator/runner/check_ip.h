/*
 * The checks of protocol/ip.h, as turns of serve, drive and stop. A lane that fails leaves the
 * later turns.
 */
#pragma once

#include "campaign/job/routing.h"
#include "runner/job_run.h"

extern const struct check_ops ip_check_ops;

/*
 * Where a buffer of the `tcp` check goes: as routing_place, for a network. An interface that has no
 * nearest GPU takes the first.
 */
struct placement check_ip_place(const struct job *job, size_t lane, int side, enum memory memory);
