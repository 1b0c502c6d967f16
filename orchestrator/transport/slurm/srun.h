/* A process of srun, the script that each of its tasks runs, and what it says of them. */
#pragma once

#include "transport/slurm/listener.h"

/* A task's log ends with NUL and its exit status, or with NUL and this where Slurm ended it. */
#define SLURM_TASK_ENDED "ended"

struct slurm_launch {
    const struct slurm_job *job;
    struct strings nodes;
    const struct slurm_address *listener;
    const char *bootstrap; /* the command that a login would run */
};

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

/* The end of what it has printed about itself, as " (WORDS)", or "". The caller frees it. */
char *srun_words(const struct srun *srun);

/*
 * Halts srun until it is released. The tasks need nothing more from it, and it would kill them all
 * on hearing that a node has restarted and lost its task. No option turns that off.
 */
void srun_halt(struct srun *srun);

/*
 * Makes no more callbacks. The tasks get a few seconds to clean up and end, and then the step is
 * cancelled. Needed after on_exit too. Accepts NULL.
 */
void srun_release(struct srun *srun);
