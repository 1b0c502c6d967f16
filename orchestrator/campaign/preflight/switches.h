/* A rail that is down on all of a group's nodes, while it is up elsewhere, is their switch. */
#pragma once

#include "campaign/preflight/preflight.h"

void switches_judge(struct preflight *p);
