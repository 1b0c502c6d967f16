/*
 * Rails that may lead to a network without RDMA, as a cloud's front end is. One is kept if any
 * probe meets over it. A slower one is also kept if ping fails too, since it is then broken, and
 * not unfit.
 */
#pragma once

#include "campaign/fleet/probe.h"

struct doubts {
    struct doubt {
        size_t round;
        bool by_ping; /* RDMA has failed, and now ping is tried */
        bool failed;  /* some probe of this check did */
        bool settled;
    } of_rail[RAILS_MAX];
};

/* A rail that an earlier campaign tested is in no doubt. */
void doubts_start(struct doubts *doubts, const struct fleet *fleet);

/* Adds no probe when nothing is left to learn. */
void doubts_plan(struct doubts *doubts, struct fleet *fleet, struct probes *out);
void doubts_take(struct doubts *doubts, struct fleet *fleet, const struct probes *probes);
