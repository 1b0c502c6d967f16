/* Lines on standard error that say how a campaign is going. */
#pragma once

#include "campaign/campaign.h"

struct progress {
    const struct roster *roster;
    size_t reached;
    int round;
    size_t lines_left; /* in this round, so that a large fleet does not flood the terminal */
};

void progress_start(struct progress *progress, int campaign, const struct roster *roster);
void progress_show(struct progress *progress, const struct actions *actions);
