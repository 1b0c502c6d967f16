/* Failures that no part explains are said once, as a property of the fabric or of the moment. */
#pragma once

#include "campaign/findings/filing.h"

/* `told` is as in unresolved.h. Call the first before flukes are drawn, and the second after. */
void noise_draw_dead(struct findings *f, bool *told);
void noise_draw_slow(struct findings *f, const bool *told);
void noise_draw_losses(struct findings *f, const bool *told);
