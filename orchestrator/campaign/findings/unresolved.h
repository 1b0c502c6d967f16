/* The findings that name two ends, or none for sure: `path`, `ambiguous` and `flaky`. */
#pragma once

#include "campaign/findings/filing.h"

/* `told` is by result: those that other findings have spoken of. It gains those that these do. */
void unresolved_draw_faults(struct findings *f, bool *told);
void unresolved_draw_flukes(struct findings *f, bool *told);

/* Whether a failure is over and done with: nothing explains it, and no end is accused of it. */
bool unresolved_is_fluke(const struct findings *f, const struct result *result);

/* Two nodes that each have the rails that --rails asks for, and too few in common. */
void unresolved_draw_shortages(struct findings *f);
