/* Options that come from the config file of the nodes' shape. */
#pragma once

#include "model/roster.h"
#include "options/table.h"

/* Once the nodes' shapes are known, sets the options that the user has left open. */
int shape_apply(struct options *options, const struct roster *roster, struct error *err);

/* Takes from a campaign's stored options those that came from its shape. */
int shape_forget(struct strings *stored, struct error *err);
