/* railcheck rerun: tests again what has an open finding or did not finish. */
#pragma once

#include "model/rerun.h"
#include "options/values.h"

int command_rerun(struct invocation *call);

/* What a rerun will test, and under which options. */
struct rerun_plan {
    struct roster roster;    /* empty where there is nothing to test */
    struct strings restored; /* "name=value" of the options that open findings brought back */
    bool forgets_medians;    /* the parent had some, under options that give other figures */
};

/* Also settles the call's options. The caller frees `out`, also after a failure. */
int rerun_plan_make(struct invocation *call, struct parent *parent, struct rerun_plan *out,
                    struct error *err);
void rerun_plan_free(struct rerun_plan *plan);
