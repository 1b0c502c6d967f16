/* A check that finds no address to run over must not go unmentioned. */
#pragma once

#include "campaign/state.h"

void coverage_judge(struct campaign *c, unsigned checks);
