/* One node of an earlier finding, in that campaign and in a later one. Private to review/. */
#pragma once

#include "review/meeting.h"

struct both {
    const struct retrial *retrial;
    struct visit *then;
    struct visit *now;
};

/* Fills both visits, or leaves `now` NULL for a node that was not looked at again. */
int both_open(const struct retrial *r, struct visit *then, struct both *out, struct error *err);
void both_close(const struct both *both);

/* The same card at `now`, or the one that took its place; or NULL. */
const struct visit_card *both_successor(const struct visit *now, const struct visit_card *card);

/* Whether the finding is about this card. NULL stands for a network off the rails. */
bool both_concerns(const struct both *both, const struct visit_card *card);

/* The finding's HCA in the later campaign, or NULL. */
const struct visit_card *both_card_now(const struct both *both);

/* How the measurements behind a finding fared later. */
struct tally {
    size_t asked;
    size_t passed;
    bool rose;
};

/* Adds those that failed, or else those that passed. */
void both_tally(const struct both *both, bool only_troubled, struct tally *tally);
bool both_transfers_pass(const struct both *both);
