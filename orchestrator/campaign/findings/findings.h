/* From the verdicts on the parts to findings, advice and statuses. */
#pragma once

#include "campaign/findings/filing.h"

/* Once the evidence has admitted the node. */
void findings_admit(struct findings *f, size_t node);

/* Once the fleet is built: files all that is known before the first pair. */
void findings_prepare(struct findings *f, const struct plan *plan);

/* Withdraws the last verdicts, and files those that the evidence now supports. */
void findings_draw(struct findings *f);

/* Draws the last verdicts, notes what was not proved, and records the end. */
void findings_conclude(struct findings *f, enum progress progress);
