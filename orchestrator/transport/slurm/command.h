/* The srun command of a step, and the script that each of its tasks runs. */
#pragma once

#include "transport/slurm/door.h"

/* Before "NODE started" or "NODE WHY IT GIVES UP", on srun's standard output. */
#define SLURM_TASK_MARK "railcheck-task: "
#define SLURM_TASK_STARTED "started"

/* A task's log ends with NUL and its exit status, or with NUL and this where Slurm ended it. */
#define SLURM_TASK_ENDED "ended"

struct slurm_launch {
    const struct slurm_job *job;
    struct strings nodes;
    const struct slurm_door_address *door;
    const char *bootstrap; /* the command that a login would run */
};

/* For child_start. It reads "CALL_KEY ANSWER_KEY\n" from its input, where ps cannot show them. */
void slurm_command(struct slurm_launch *launch, struct strings *out);
