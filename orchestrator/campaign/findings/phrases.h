/* Results in words. The texts last for the step. */
#pragma once

#include "campaign/findings/filing.h"

/* What a failed result showed, in its gravest trouble. */
struct symptom_words {
    const char *test;
    const char *error;
    double gbps; /* of the lowest figure that failed, or 0 */
};

struct symptom_words phrases_of(const struct findings *f, const struct result *result,
                                enum trouble trouble);

/* "carries no traffic", "fails iperf3 on the primary IPv4 network". */
const char *phrases_trouble(const struct findings *f, const struct result *example,
                            enum trouble trouble);

/* One failure as seen from `end`: partner, round, test, figure and error. */
const char *phrases_failure(const struct findings *f, const struct result *result,
                            const struct end *end);

/* "n3 (196 Gb/s)", or without a figure "n3". */
const char *phrases_partner(const struct findings *f, const struct end *partner, double gbps);

/* The figure by which a pass is shown, or 0. Accepts NULL. */
double phrases_pass_gbps(const struct result *pass);

/* Adds whom the end last passed with, or that it has not passed. */
void phrases_add_pass(const struct findings *f, const struct end *end, struct finding *finding);

/* Adds the tails of the agents' logs after a failure that gave no figure. */
void phrases_add_logs(const struct findings *f, const struct result *result,
                      struct finding *finding);
