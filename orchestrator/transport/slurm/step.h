/*
 * One job step for all links. srun only starts the tasks: each connects back and has its own
 * streams. srun's standard input could not carry them, since it goes to every task, and stops for
 * all of them 2,048 reads after one has ended.
 */
#pragma once

#include "transport/link.h"
#include "transport/slurm/door.h"

/* The carrier of one link. */
struct slurm_task {
    uv_idle_t lifetime; /* never started: closing it puts the free off until callbacks are over */
    struct link *link;
    struct slurm_step *step;
    LIST_ENTRY(slurm_task) entry;
    const char *node; /* its NodeName, once known */
    bool started;     /* it has said so through srun */
    uv_tcp_t *sockets[SLURM_STREAM_COUNT];
    int ended_streams;
    bool log_is_over;
    char ending[16]; /* what follows the log */
};

/* Joins the step that is about to be launched. The link's deadline stands still until it is. */
void slurm_step_join(struct slurm_task *task);

/* Hangs up. The step ends when its last task has left. */
void slurm_step_leave(struct slurm_task *task);

/* For the step: all tasks have called in, and this one may now run the bootstrap. */
void slurm_task_begin(struct slurm_task *task, const char *answer_key);
