/* A parent process that sees to it that nothing of the agent outlives its orchestrator. */
#pragma once

#include "common/error.h"

/*
 * Runs `work` in a new process, which leads a process group of its own, and kills that group when
 *
 *   - `work` returns or its process dies,
 *   - standard input has hung up and `work` has not returned soon after,
 *   - supervisor_pulse was not called for a minute, or
 *   - the calling process dies.
 *
 * Programs that `work` starts are in groups of their own, each with a guard that ends it when
 * `work` is gone: see os/spawn.h. It returns once those have had their time to stop. Fails with the
 * error of `work`, or with how it ended. Call it before any thread is started.
 */
int supervise(int (*work)(struct error *err), struct error *err);

/* For `work`: shows that it is not hung. */
void supervisor_pulse(void);
