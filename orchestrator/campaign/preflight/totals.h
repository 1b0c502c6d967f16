/* Errors that a card has counted since the boot, before this campaign sent anything. */
#pragma once

#include "campaign/preflight/preflight.h"

void totals_judge(struct preflight *p);
