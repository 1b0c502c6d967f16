/* What --dry-run prints in place of a report. */
#pragma once

#include "lifecycle/provisioning.h"

/* Prints what the campaign would do, and returns the exit status. */
int dry_run_describe(const struct provisioning *p, const struct roster *roster);
