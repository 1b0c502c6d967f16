/* The options of a rerun: its parent's, those that its open findings need, and then its own. */
#pragma once

#include "model/rerun.h"
#include "options/values.h"

/* Settles the call's options on top of those that the parent passes on. */
int rerun_inherit_options(struct invocation *call, struct parent *parent, struct error *err);

/*
 * Settles them again with what it takes to test the open findings on the roster's nodes. Adds to
 * `restored` the options that this changed, as "name=value".
 */
int rerun_restore_options(struct invocation *call, const struct parent *parent,
                          const struct roster *roster, struct strings *restored, struct error *err);

/* Whether the rerun differs from its parent in an option that changes a rail's figure. */
bool rerun_changes_figures(const struct invocation *call, const struct parent *parent);
