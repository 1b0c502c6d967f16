/*
 * Counters. A counter's file in /sys holds only a reference, "@counter PORT EVENT DIVISOR FETCHED
 * @counted", and read() gives the value in its place.
 */
#pragma once

#include "tests/twin/standin/model.h"

#define COUNTER_MARK "@counter "
#define COUNTER_END "@counted\n"

void counters_add(int64_t port, enum event event, uint64_t amount);

/* Time that a transfer skipped has passed for the port's driver too. */
void counters_skip(int64_t port, int64_t ns);

/* The value that `reference`, the text after COUNTER_MARK, stands for. */
uint64_t counters_read(const char *reference);
