/*
 * How often measurements fail through no fault of their ends. It is measured in each round, for
 * each check and distance, among ends that were not under suspicion and have passed at some time.
 */
#pragma once

#include "campaign/evidence/parts.h"

struct chance {
    double of_result; /* that a similar result has this trouble */
    double of_aspect; /* that it has it in one given aspect */
    bool common;      /* so often that one such failure points at no end */
    bool negligible;  /* so that one such failure calls for no retest */
    bool sudden;      /* most of them failed at that time, or whole jobs did */
};

/* Call it once the results are graded, and each end's `passed` is known. */
void chance_measure(struct evidence *e);

/* The result's own job is left out. */
struct chance chance_of(const struct evidence *e, const struct result *result,
                        enum trouble trouble);

/* What may be taken for the rate of failures, given so many in so many tries. */
double chance_rate(size_t failures, size_t tries);

/* The odds against chance that convict one of so many parts. */
double chance_odds_needed(size_t parts);

/* That at least `failures` of `tries` fail at that rate. */
double chance_of_at_least(size_t failures, size_t tries, double rate);
