/*
 * Moves a transfer's bytes between two processes. A transfer passes through its buffer thousands of
 * times, so a range is copied only if it is new or the local buffer has changed. A wrong byte stays
 * in the buffer until a later request covers it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    COPIER_SAMPLES = 1024,
    COPIER_SAMPLE_BYTES = 65536, /* one word of each so many shows whether a buffer has changed */
    COPIER_FLIPS_MAX = 64,
};

struct move {
    int pid; /* of the other process */
    bool writes;
    uint64_t local, remote, length;
};

struct flip {
    uint64_t local;
    bool made;
};

struct copier {
    struct move copied; /* the range in which both buffers are equal, but for the flips */
    uint64_t samples[COPIER_SAMPLES];
    struct flip flips[COPIER_FLIPS_MAX];
    size_t flip_count;
};

/* Forgets what was copied, since the other buffer may have changed. */
void copier_reset(struct copier *copier);

/* Returns false if the other process or its buffer is gone. */
bool copier_move(struct copier *copier, const struct move *move);

/* The byte at this local address, which the last move covered, arrived wrong. */
void copier_flip(struct copier *copier, uint64_t local);

/* Puts the wrong bytes into the buffer. For before the owner is told of any completion. */
void copier_settle(struct copier *copier);
