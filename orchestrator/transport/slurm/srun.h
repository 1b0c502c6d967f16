/* A process of srun, and what it says of its tasks. */
#pragma once

#include "transport/slurm/command.h"

enum srun_news {
    SRUN_TASK_STARTED,
    SRUN_TASK_GAVE_UP, /* The step goes on without it. */
    SRUN_LAUNCH_FAILED /* srun is about to end the step. */
};

struct srun_callbacks {
    void (*on_news)(void *user, enum srun_news news, const char *node, const char *why);
    void (*on_exit)(void *user);
};

struct srun;

/* Never calls back at once. */
int srun_start(uv_loop_t *loop, struct slurm_launch *launch, const struct srun_callbacks *callbacks,
               void *user, struct srun **out, struct error *err);

/* The end of what it has printed about itself, after " (" and before ")"; or "". The caller frees
 * it. */
char *srun_words(const struct srun *srun);

/*
 * Halts srun until it is retired. The tasks need nothing more from it, and it would kill them all
 * on hearing that a node has restarted and lost its task. No option turns that off.
 */
void srun_halt(struct srun *srun);

/*
 * Makes no more callbacks. The tasks get a few seconds to tidy up and end, and then the step is
 * cancelled. Needed after on_exit too. Accepts NULL.
 */
void srun_retire(struct srun *srun);
