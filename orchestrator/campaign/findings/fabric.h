/* The findings that blame no node. */
#pragma once

#include "campaign/findings/filing.h"

/* One for each shared part that is at fault, and one for those that differ only in their rail. */
void fabric_draw(struct findings *f);
