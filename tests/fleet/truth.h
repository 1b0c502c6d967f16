/* What was planted in a fleet and how often it showed, as JSON for the scorer. */
#pragma once

#include <jansson.h>

#include "tests/fleet/model/traffic.h"

/* The caller owns the result. */
json_t *truth_describe(const struct cluster *cluster, const struct traffic *traffic);
