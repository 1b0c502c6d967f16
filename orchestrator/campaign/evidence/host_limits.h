/*
 * Limits that no fact shows, such as a guest's shared PCIe uplink or the host's memory. Where the
 * rails of a whole kind of node stay under their ceiling, two of its nodes make experiments.
 */
#pragma once

#include "campaign/evidence/parts.h"

#define SOUND_SHARE 0.85 /* of its ceiling, which sound hardware reaches */

/* After the first survey: finds the kinds of node that need experiments, and two nodes of each. */
void host_limits_suspect(struct evidence *e);

/* Takes the results of one step. */
void host_limits_take(struct evidence *e, enum limit_step step, const struct result *results,
                      size_t count);

/* Sets `holds` of each limit, and `held_gbps` of its ends. */
void host_limits_apply(struct evidence *e);

static inline bool host_limit_is_memory(const struct host_limit *limit)
{
    return limit->gbps[STEP_CACHED] > SAME_FIGURE * limit->gbps[STEP_TOGETHER];
}

static inline const char *host_limit_name(const struct host_limit *limit)
{
    return host_limit_is_memory(limit) ? "the host's memory"
                                       : "a PCIe uplink that the node does not show";
}
