/* What each node and HCA is, given the findings. Whatever was not measured is never `good`. */
#pragma once

#include "campaign/findings/filing.h"

/* These record the statuses that have changed. */
void statuses_update_node(struct findings *f, size_t place);
void statuses_update(struct findings *f);

/* After the last update: sets `incomplete`, and notes the HCAs that were left untested. */
void statuses_conclude(struct findings *f);

/* Records each rail's ceiling and floor; with `held`, only those that a host's limit has changed.
 */
void statuses_record_ceilings(struct findings *f, bool held);
