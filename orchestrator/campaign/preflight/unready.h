/*
 * Ports whose setting up has not finished: --wait-ready ran out, or 802.1X has not let them in.
 * That says nothing about their cards.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void unready_judge(struct preflight *p);
