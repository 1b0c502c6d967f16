/* The floors and limits that a figure must pass. Comparisons with NAN pass. */
#pragma once

#include "campaign/state.h"

/* The lower of the two ends' ceilings under `load`, or NAN. */
double gates_ceiling_gbps(const struct campaign *c, const struct end *a, const struct end *b,
                          uint64_t load);

/* The end's ceiling where something holds it under its line rate, and else INFINITY. */
double gates_limit_gbps(const struct campaign *c, const struct end *end, uint64_t load);

/* Why a figure under `load` is too far below the fleet's median, or NULL. */
const char *gates_apply_median(struct campaign *c, struct end *const ends[2], enum test test,
                               double gbps, uint64_t load, double *floor);
