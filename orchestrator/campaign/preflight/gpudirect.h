/* ACS, the IOMMU, and the way to register GPU memory: told for all GPU nodes, and compared. */
#pragma once

#include "campaign/preflight/preflight.h"

void gpudirect_judge(struct preflight *p);
