/* Parts that many ends share: where one of those explains their failures, no card is blamed. */
#pragma once

#include "campaign/evidence/parts.h"

void shared_clear(struct evidence *e);

/* The lane as a whole, and each of its leaves. Call it before paths are found. */
void shared_find_switches(struct evidence *e, size_t place);

/* Many paths across the spine, and many ends whose leaves are not known. Call it after. */
void shared_find_crowds(struct evidence *e, size_t place);
