/* What a technician needs to find the parts that a finding names, and a vendor to replace them. */
#pragma once

#include "campaign/state.h"

void ticket_add(struct campaign *c, struct finding *finding);
