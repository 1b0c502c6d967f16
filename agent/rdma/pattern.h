/* The bytes of a transfer. Each 8-byte word depends on its place, and differs between any seeds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

enum {
    PATTERN_HISTORY_MAX = 16,
    PATTERN_BLOCK_BYTES = 128,
};

/* A part of a buffer. It starts at a multiple of PATTERN_BLOCK_BYTES. */
struct extent {
    size_t offset;
    size_t length;
};

/* The last patterns that a buffer has held, in whole or in part. Zero it to start. */
struct pattern_history {
    uint64_t keys[PATTERN_HISTORY_MAX];
    size_t count;
};

void pattern_remember(struct pattern_history *history, int64_t seed);

void pattern_fill(void *bytes, size_t length, int64_t seed);

/*
 * Fails unless that part of `buffer` holds the pattern of `seed`, saying how many bytes are wrong
 * and where. Those that hold a pattern of `history` are called stale.
 */
int pattern_check(const void *buffer, struct extent part, int64_t seed,
                  const struct pattern_history *history, struct error *err);
