/*
 * Rails that work, under another name or in another slot than on similar nodes. Jobs choose HCAs by
 * name.
 */
#pragma once

#include "campaign/preflight/preflight.h"

void names_judge(struct preflight *p, size_t node);
