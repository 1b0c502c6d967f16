/* Protection domains and memory regions. A region's keys are its slot in the model. */
#pragma once

#include <stddef.h>

#include "tests/twin/standin/model.h"

/* The region of that key, if it is in the domain and allows `access` to that range; else NULL. */
static inline const struct region_slot *region_find(const struct model *model, uint32_t key,
                                                    int domain, int access, uint64_t iova,
                                                    uint64_t length)
{
    const struct region_slot *region = &model->regions[key % SLOTS];

    return region->pid && region->domain == domain && (region->access & access) == access &&
                   length <= region->length && iova - region->iova <= region->length - length
               ? region
               : NULL;
}
