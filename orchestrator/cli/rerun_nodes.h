/* What -w, -x, --partners and --topology do to a rerun. */
#pragma once

#include "cli/command.h"
#include "model/rerun.h"

/* As rerun_choose, under the call's options. The caller frees `out`, also after a failure. */
int rerun_gather_nodes(const struct invocation *call, struct parent *parent, struct roster *out,
                       struct error *err);
