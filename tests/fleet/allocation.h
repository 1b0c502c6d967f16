/* The fleet as a Slurm job: the files that the stand-ins in slurm/ show, and the step they start.
 */
#pragma once

#include "tests/fleet/agents.h"

struct allocation;

/* Fills `folder`, and sets the variables that lead railcheck to the stand-ins. */
int allocation_create(uv_loop_t *loop, const struct cluster *cluster, struct agents *agents,
                      const char *folder, struct allocation **out, struct error *err);

/* Call allocation_destroy once the loop has run out. */
void allocation_stop(struct allocation *allocation);
void allocation_destroy(struct allocation *allocation);
