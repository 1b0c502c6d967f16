/* Works out what a node lacks of a VNIC. It changes nothing. */
#pragma once

#include "agent/vnic/change.h"
#include "agent/vnic/network.h"

enum {
    PLAN_FIRST_TABLE = 7200
};

/*
 * 1 with the changes to make, which are none for a VNIC that is configured; 0 while its interface
 * has not appeared; or -1. `vnic` has passed vnic_check. The caller frees `out` by its schema.
 */
int plan_vnic(const struct network *network, const struct vnic *vnic, struct changes *out,
              struct error *err);

/* Whether a change must stay, because another has since come to use its interface. */
bool plan_keeps(const struct network *network, const struct change *change);
