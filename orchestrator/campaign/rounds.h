/* Who is paired with whom. Each call plans the pairs of the round that has just begun, if any. */
#pragma once

#include "campaign/pair.h"

/* survey.c: the pairs that a rerun repeats, and then the surveys that --pairing asks for. */
void survey_plan(struct campaign *c);

/* partners.c: a partner for each node that has something left to measure or to explain. */
void partners_plan(struct campaign *c);

/* needs.c: what is left to do for an end, in rising order of urgency. */
enum need {
    NEED_NONE,
    NEED_COVER, /* it has not been measured */
    NEED_ALONE, /* it is slow, and has not been run without other load */
    NEED_RETEST,
};

enum need needs_of(const struct campaign *c, const struct end *end);

/* Whether the campaign is not whole until the end has been measured. */
bool needs_measuring(const struct campaign *c, const struct end *end);

/* Whether both ends of a failure have passed with others, so that the two should meet again. */
bool needs_rematch(const struct campaign *c, const struct trial *trial);

/* Whether the node can be given a pair in this round. */
bool needs_node_is_free(const struct campaign *c, size_t node);

/* Whether the node has the good rails that --rails asks for. Never without that option. */
bool needs_are_met(const struct campaign *c, size_t node);

/* legs.c: plans a pair with the lanes that are of use. A survey has all rails, needed or not. */
void legs_plan_survey(struct campaign *c, size_t a, size_t b);
void legs_plan_follow_up(struct campaign *c, size_t a, size_t b);
void legs_plan_alone(struct campaign *c, size_t slow, size_t partner);
