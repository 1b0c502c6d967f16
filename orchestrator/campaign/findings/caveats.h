/* Notes on what a campaign did not prove, even where all of it passed. */
#pragma once

#include "campaign/findings/filing.h"

/* Before the first pair: the nodes that are not on a network that their peers are on. */
void caveats_note_networks(struct findings *f);

/* At the end. */
void caveats_note(struct findings *f);
