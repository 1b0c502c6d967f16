/*
 * How long a round will still take. Whether another follows depends on its results, so nothing is
 * said of the campaign's end.
 */
#pragma once

#include "model/settings.h"

/* Zero it to start. */
struct forecast {
    size_t pairs; /* of this round */
    size_t first_pair;
    int64_t *started_ms; /* for each; 0 before it starts, UNKNOWN once it has ended */
    size_t ended;
    int64_t passed_ms; /* summed over the campaign's pairs that passed; failures end early */
    int64_t passed;
};

/* Pairs are numbered as in records. */
void forecast_start_round(struct forecast *forecast, size_t first_pair, size_t pairs);
void forecast_start_pair(struct forecast *forecast, size_t pair, int64_t now_ms);
void forecast_end_pair(struct forecast *forecast, size_t pair, bool passed, int64_t now_ms);

/* UNKNOWN where no pair runs, and once the round has taken longer than was foreseen. */
int64_t forecast_left_ms(const struct forecast *forecast, const struct settings *settings,
                         int64_t now_ms);

void forecast_free(struct forecast *forecast);
