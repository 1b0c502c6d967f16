/* Some of an end's trials, summed up. */
#pragma once

#include "campaign/evidence.h"

struct tally {
    int failures[TEST_COUNT];
    int attempts;
    const struct end *partners[PARTNERS_TO_CONVICT];
    size_t partner_count; /* different ones, as far as there is room */
    int troubles[TROUBLE_CORRUPT + 1];
};

void tally_add(struct tally *tally, const struct trial *trial, const struct end *end);

/* Of the trials that the end stands accused of. */
struct tally tally_accusations(const struct campaign *c, const struct end *end);

/* Whether one test has failed `needed` times, or several tests more often still. */
bool tally_is_steady(int needed, const struct tally *tally);
enum trouble tally_trouble(const struct tally *tally);
