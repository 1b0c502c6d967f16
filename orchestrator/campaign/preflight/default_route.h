/* A rail that carries the default route on a few nodes only. */
#pragma once

#include "campaign/preflight/preflight.h"

void default_route_judge(struct preflight *p);
