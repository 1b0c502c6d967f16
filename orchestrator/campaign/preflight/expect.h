/* --expect and --baseline, on rails, versions and tools: a reference for what all nodes lack. */
#pragma once

#include "campaign/preflight/preflight.h"

/* Files a finding on what was not met: an option, or else the baseline. */
void expect_file(struct preflight *p, struct finding *finding, const char *subject, bool by_option,
                 const char *advice);

/* "24.10" is in "MLNX_OFED_LINUX-24.10-1.1.4.0", and "4.10" and "24.1" are not. */
bool expect_is_version(const char *version, const char *wanted);

void expect_judge(struct preflight *p, size_t node);
