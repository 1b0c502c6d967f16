/*
 * How a campaign is going, on standard error: plain lines, and below them on a terminal one line
 * that is kept up to date. That takes only carriage returns, so it works on any terminal.
 */
#pragma once

#include "campaign/campaign.h"

/*
 * How long a round will still take. Whether another follows depends on its results, so nothing is
 * said of the campaign's end.
 */
struct forecast {
    size_t pairs; /* of this round */
    size_t first_pair;
    int64_t *started_ms; /* for each; 0 before it starts, UNKNOWN once it has ended */
    size_t ended;
    int64_t passed_ms; /* summed over the campaign's pairs that passed; failures end early */
    int64_t passed;
};

struct progress {
    const struct roster *roster;
    int64_t now_ms; /* of the latest tick */
    size_t reached;
    size_t lost;
    int round;
    struct forecast forecast;
    size_t standing_faults;
    size_t verdict_faults;
    size_t lines_left;  /* in this round, so that a large fleet does not flood the terminal */
    size_t drawn_width; /* of the live line; 0 while there is none */
    bool sends_nothing; /* no check of the campaign sends traffic, so pairs are skipped */
};

void progress_start(struct progress *progress, int campaign, const struct roster *roster);
void progress_show(struct progress *progress, const struct actions *actions);

/* Draws the live line anew. Call it at the start, and then about once a second. */
void progress_tick(struct progress *progress, const struct settings *settings, int64_t now_ms);

/* Takes the live line away, and frees. Nothing else may write to the terminal before. */
void progress_stop(struct progress *progress);
