/* --expect tools=NAME:WORD: what a tool must say of each card. */
#pragma once

#include "campaign/preflight/preflight.h"

void tool_words_judge(struct preflight *p, size_t node);
