/* A measurement is stored as it arrives, and the fleet's medians and limits are known only later.
 */
#pragma once

#include "campaign/evidence/parts.h"

/* Records the new status of each measurement and pair that the gates now judge otherwise. */
void regrade_records(struct evidence *e);
