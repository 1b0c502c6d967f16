/*
 * --via slurm: one job step for all links. srun only starts the tasks: each connects back and has
 * its own streams. srun's standard input could not carry them, since it goes to every task, and
 * stops for all of them 2,048 reads after one has ended.
 */
#pragma once

#include "transport/options.h"

extern const struct access_method slurm_method;
