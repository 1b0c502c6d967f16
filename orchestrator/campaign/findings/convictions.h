/* The findings on ends that are convicted: a card, or what a node's rails share. */
#pragma once

#include "campaign/findings/filing.h"

void convictions_draw(struct findings *f, size_t place);
