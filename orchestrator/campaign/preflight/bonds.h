/* Members of a RoCE LAG that are down. Its port stays active, at a part of its rate. */
#pragma once

#include "campaign/preflight/preflight.h"

void bonds_judge(struct preflight *p, size_t node);
