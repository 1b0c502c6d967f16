/* What the passes and failures so far say about each end. */
#pragma once

#include "campaign/state.h"

enum {
    PARTNERS_TO_CONVICT = 3
};

/* Sets how many failures in a row rule out chance, which grows with the fleet. */
void evidence_calibrate(struct campaign *c);

/* Takes over the trial. */
void evidence_add_trial(struct campaign *c, struct trial *trial);
void evidence_add_pass(struct campaign *c, struct end *const ends[2], struct pass pass);
void trial_free(struct trial *trial);

/* weigh.c: works out the standing of every end and the account of every trial. */
void evidence_weigh(struct campaign *c);

/* The same for one node, if it has had no failure, which alone needs no look at other nodes. */
bool evidence_weigh_unblemished(struct campaign *c, size_t place);

/* Whether the end has not been cleared of this failure by a pass with someone else. */
bool evidence_is_open(const struct campaign *c, const struct trial *trial, const struct end *end);

/* tally.c: how many such failures of any one test it has had with this partner. */
int evidence_failures_with(const struct campaign *c, const struct end *end,
                           const struct end *other);

/* Whether the end is one of those to look at for this failure. */
bool evidence_accuses(const struct campaign *c, const struct trial *trial, const struct end *end);

/* Whether a failure counts towards convicting the end: its partner is known to be good. */
bool evidence_counts_against(const struct campaign *c, const struct trial *trial,
                             const struct end *end);

/* tally.c: whether its open failures are too many for chance. */
bool evidence_is_steady(const struct campaign *c, const struct end *end);

/* Whether a failure between these two could be an uplink's, for all that is known. */
bool evidence_crossing_is_unproven(const struct campaign *c, const struct end *a,
                                   const struct end *b);

/*
 * anchor.c: where switch groups are not known, any partner may lie beyond a dead uplink. So before
 * an end is convicted it must fail with one that is surely near: the one that it last passed with,
 * or else a close neighbour on each side in the inventory. Gives those that would do next, if any.
 */
struct anchors {
    const struct end *ends[8]; /* Within 8 on both sides, one is on the same switch of 16. */
    size_t count;
};

struct anchors anchors_untried(const struct campaign *c, const struct end *end);

/* median.c: updates the fleet's medians, and turns the passes too far under them into trials. */
void median_review(struct campaign *c);

/* The median to hold this lane against, or NAN. */
double median_for(const struct campaign *c, struct end *const ends[2], enum test test);

/* areas.c: finds where stuck ends, or ends on failing paths, lie too close together for chance. */
void areas_clear(struct campaign *c);
void areas_find_dead(struct campaign *c);
void areas_find_cut_off(struct campaign *c);
