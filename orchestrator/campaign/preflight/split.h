/* An inventory that holds several fabrics. */
#pragma once

#include "campaign/preflight/preflight.h"

void split_judge(struct preflight *p);
