/* Rails that pass the floor, and all together stay well under their ceiling. */
#pragma once

#include "campaign/state.h"

/* Adds to the last verdicts. */
void shortfall_draw(struct campaign *c);
