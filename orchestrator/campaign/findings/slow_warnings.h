/* Rails that pass every gate, and are still slower than they should be. */
#pragma once

#include "campaign/findings/filing.h"

/* Adds to the last verdicts. */
void slow_warnings_draw(struct findings *f);
