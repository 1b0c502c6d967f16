/* A node's rails are its HCAs of the first of these ranks that it has at all. */
#pragma once

#include "campaign/state.h"

enum rank {
    RANK_BACK_END,
    RANK_VIRTUAL,
    RANK_FRONT_END,
    RANK_MANAGEMENT,
};

static inline enum rank rank_of(const struct hca *hca)
{
    if (hca->card->management)
        return RANK_MANAGEMENT;
    if (hca->port->front_end)
        return RANK_FRONT_END;
    return hca->card->virtual_function ? RANK_VIRTUAL : RANK_BACK_END;
}
