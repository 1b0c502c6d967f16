/* Ports that were left out for lack of a device file, where that does not look like a pod's share.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void device_files_judge(struct preflight *p, size_t node);
