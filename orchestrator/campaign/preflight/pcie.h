/* PCIe links that run below what both of their ends can do, even where every node is like that. */
#pragma once

#include "campaign/preflight/preflight.h"

void pcie_judge(struct preflight *p, size_t node);
