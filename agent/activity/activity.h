/* Answers MESSAGE_WATCH. `root` stands for /, and is "" on a real node. */
#pragma once

#include "protocol/activity.h"

/* Fails only for a request that makes no sense. `out` starts empty, and the caller frees it. */
int activity_watch(const char *root, const struct watch *watch, struct activity *out,
                   struct error *err);
