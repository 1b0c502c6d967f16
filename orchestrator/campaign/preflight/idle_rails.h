/* Without the `links` check, a port that is down on every node is taken to be uncabled. */
#pragma once

#include "campaign/preflight/preflight.h"

void idle_rails_judge(struct preflight *p);
