/*
 * Rails that are cabled unlike their peers'. Nothing is assumed about the fabric's design: nodes
 * whose rails go to the same switches form a pattern, and only a pattern that several nodes share
 * says what is right. So a fabric without order raises nothing.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void cabling_judge(struct preflight *p);

/* "leaf3 port Ethernet1/7". The port's switch must be known. */
const char *cabling_far_end(struct arena *arena, const struct port_facts *port);
