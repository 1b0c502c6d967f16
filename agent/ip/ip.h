/* Answers the requests of protocol/ip.h. A lane that fails does not fail the request. */
#pragma once

#include "protocol/ip.h"

/* The servers of one test. Zero it to start. */
struct ip_service {
    enum ip_test test;
    size_t lane_count;
    bool served[IP_LANES_MAX];
    void *servers[IP_LANES_MAX];
};

/* In all of these, the caller frees `out` by its schema. */

void ip_list_programs(struct ip_programs *out);

/* Replaces what `service` serves. */
int ip_serve(struct ip_service *service, const struct ip_step *step, struct ip_results *out,
             struct error *err);

/* Runs all active lanes at once. */
int ip_drive(const struct ip_step *step, struct ip_results *out, struct error *err);

/* Gives no lanes if nothing is served. */
void ip_stop(struct ip_service *service, struct ip_results *out);
