/* Nodes that each have the rails that --rails asks for, and too few of them in common. */
#pragma once

#include "campaign/state.h"

void shortage_draw(struct campaign *c);
