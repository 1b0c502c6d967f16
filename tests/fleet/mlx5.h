/* A card's counts under the names that the mlx5 driver gives them. */
#pragma once

#include "protocol/counters.h"
#include "tests/fleet/model/traffic.h"

enum counter_set {
    COUNTERS_OF_TRAFFIC,
    COUNTERS_USUAL, /* 48 */
    COUNTERS_ALL,   /* the 61 that an agent finds on the twin's RoCE ports */
};

/* With `since`, which are earlier counts, only those of traffic and those that have changed. */
void mlx5_read(const double counts[COUNT_KINDS], const double *since, enum counter_set set,
               struct counters *out);
