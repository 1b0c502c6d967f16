/* The bytes of a transfer. Each 8-byte word depends on its place, and differs between any seeds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "protocol/error.h"

void pattern_fill(void *bytes, size_t length, int64_t seed);

/*
 * Fails unless `bytes` hold the pattern of `seed`, saying how many are wrong and where. Those that
 * hold the pattern of `old_seed`, which may be UNKNOWN, are called stale.
 */
int pattern_check(const void *bytes, size_t length, int64_t seed, int64_t old_seed,
                  struct error *err);
