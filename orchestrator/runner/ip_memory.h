/* Where the buffers of the `tcp` check go. */
#pragma once

#include "campaign/job/routing.h"

/* As routing_place, for a network. An interface that has no nearest GPU takes the first. */
struct placement ip_memory_place(const struct job *job, size_t lane, int side, enum memory memory);
