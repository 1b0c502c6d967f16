/*
 * Rails that may lead to a network without RDMA, as a cloud's front end is. One is kept if any
 * probe meets over it. A slower one is also kept if ping fails too, since it is then broken, and
 * not unfit.
 */
#pragma once

#include "campaign/fleet/probe.h"

/* Zero it to start. */
struct doubts {
    struct doubt {
        size_t tries[2]; /* of RDMA, and then of ping */
        bool failed;     /* some RDMA probe did */
        bool settled;
    } of_rail[RAILS_MAX];
};

/* Adds no probe when nothing is left to learn. */
void doubts_plan(struct doubts *doubts, const struct fleet *fleet, struct probes *out);
void doubts_take(struct doubts *doubts, struct fleet *fleet, const struct probes *probes);
