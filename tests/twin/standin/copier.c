#include "tests/twin/standin/copier.h"

#include <string.h>
#include <sys/uio.h>

enum {
    FLIPPED_BIT = 0x10
};

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Between `here` and the place in the other buffer that lies opposite `local`. */
static bool copy(const struct move *range, void *here, uint64_t local, uint64_t length)
{
    struct iovec own = {here, length};
    struct iovec other = {pointer(range->remote + (local - range->local)), length};

    return (range->writes ? process_vm_writev : process_vm_readv)(range->pid, &own, 1, &other, 1,
                                                                  0) == (ssize_t)length;
}

static uint64_t *sample_of(struct copier *copier, uint64_t offset)
{
    return &copier->samples[offset / COPIER_SAMPLE_BYTES % COPIER_SAMPLES];
}

static uint64_t word_at(const struct move *range, uint64_t offset)
{
    uint64_t word = 0;

    if (offset + sizeof word <= range->length)
        memcpy(&word, pointer(range->local + offset), sizeof word);
    return word;
}

static bool continues(struct copier *copier, const struct move *move)
{
    const struct move *copied = &copier->copied;
    uint64_t offset = move->local - copied->local;
    uint64_t sampled = offset - offset % COPIER_SAMPLE_BYTES;

    return move->pid == copied->pid && move->writes == copied->writes && offset <= copied->length &&
           move->remote - copied->remote == offset &&
           (offset == copied->length || *sample_of(copier, sampled) == word_at(copied, sampled));
}

static bool extend(struct copier *copier, uint64_t length)
{
    struct move *copied = &copier->copied;
    uint64_t start = copied->length, local = copied->local + start;

    if (!copy(copied, pointer(local), local, length - start))
        return false;
    copied->length = length;
    for (uint64_t at = start - start % COPIER_SAMPLE_BYTES; at < length; at += COPIER_SAMPLE_BYTES)
        *sample_of(copier, at) = word_at(copied, at);
    return true;
}

static void overwrite_flips(struct copier *copier, const struct move *move)
{
    for (size_t i = copier->flip_count; i-- > 0;) {
        struct flip flip = copier->flips[i];

        if (flip.local - move->local >= move->length)
            continue;
        if (flip.made)
            copy(move, pointer(flip.local), flip.local, 1);
        copier->flips[i] = copier->flips[--copier->flip_count];
    }
}

void copier_reset(struct copier *copier)
{
    copier_settle(copier);
    copier->copied = (struct move){0};
    copier->flip_count = 0;
}

bool copier_move(struct copier *copier, const struct move *move)
{
    uint64_t length;

    if (!continues(copier, move)) {
        copier_reset(copier);
        copier->copied = *move;
        copier->copied.length = 0;
    }
    overwrite_flips(copier, move);
    length = move->local + move->length - copier->copied.local;
    return length <= copier->copied.length || extend(copier, length);
}

void copier_flip(struct copier *copier, uint64_t local)
{
    for (size_t i = 0; i < copier->flip_count; i++)
        if (copier->flips[i].local == local)
            return;
    if (copier->flip_count < COPIER_FLIPS_MAX)
        copier->flips[copier->flip_count++] = (struct flip){local, false};
}

void copier_settle(struct copier *copier)
{
    for (size_t i = 0; i < copier->flip_count; i++) {
        struct flip *flip = &copier->flips[i];
        uint8_t *byte = pointer(flip->local), wrong = *byte ^ FLIPPED_BIT;

        if (flip->made)
            continue;
        flip->made = true;
        if (copier->copied.writes)
            copy(&copier->copied, &wrong, flip->local, 1);
        else
            *byte = wrong;
    }
}
