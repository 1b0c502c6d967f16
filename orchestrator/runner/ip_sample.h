/* Makes one sample of what the two agents said about one test on one lane. */
#pragma once

#include "campaign/job/job.h"
#include "protocol/ip.h"

struct ip_replies {
    const struct job_lane *lane;
    const struct ip_result *served, *driven, *stopped; /* the replies to the three requests */
    const struct ip_result *driven_back; /* of the same test the other way at once, or NULL */
};

/* Fills in `sample`, whose lane, test and `from` are set. */
void ip_sample_fill(const struct ip_replies *replies, struct sample *sample);

/* The speed of the slower interface, or NAN. */
double ip_lane_gbps(const struct job_lane *lane);

/* The smaller MTU, or UNKNOWN. */
int ip_lane_mtu_bytes(const struct job_lane *lane);
