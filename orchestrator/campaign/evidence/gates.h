/* What a figure is held against, and which aspects of a result pass. */
#pragma once

#include "campaign/evidence/parts.h"

enum {
    SIDE_EITHER = -1
};

/* Each is 0 where there is none. */
struct gates {
    double floor_gbps;
    double rival_gbps;  /* from the best similar rail beside it, or the best tenth of the fleet */
    double median_gbps; /* from the fleet */
};

/* The gates of one side of a result, or for SIDE_EITHER the lower of the two sides'. */
struct gates gates_of(const struct evidence *e, const struct result *result, enum rated rated,
                      int side);

double gates_highest(struct gates gates);

/* The side's ceiling in that result, or NAN. */
double gates_ceiling_gbps(const struct result *result, int side);

/* The same where something holds it under its line rate, and else INFINITY. */
double gates_limit_gbps(const struct result *result, int side);

/* The latency over which a result of that distance fails, or NAN. */
double gates_latency_us(const struct evidence *e, bool far);

/* Sets `failed`, `passed` and `matched`. */
void gates_grade(const struct evidence *e, struct result *result);

/* Why a figure of the result is too low: "under the floor of 180 Gb/s". */
const char *gates_explain(const struct evidence *e, const struct result *result, enum rated rated,
                          int from);

/* Whether a partner can show all that an end is to carry. */
bool gates_can_prove(const struct end *partner, const struct end *end);

/* Works out the medians from all results so far, and records them. */
void gates_update(struct evidence *e);
