#include "agent/rdma/pattern.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

/* The vector that every x86-64 and AArch64 has, so that one agent runs on all of them. */
typedef uint64_t word_pair __attribute__((vector_size(16)));

#define WORD sizeof(uint64_t)
#define PAIR sizeof(word_pair)
#define BLOCK ((size_t)PATTERN_BLOCK_BYTES)
#define STRIDE UINT64_C(0x9e3779b97f4a7c15)

struct damage {
    size_t wrong;
    size_t stale;
    size_t first;
    size_t last;
};

/* Multiplying by an odd number and folding are both one to one, so no two seeds share a key. */
static uint64_t key_of(int64_t seed)
{
    uint64_t key = ((uint64_t)seed + 1) * 0xd6e8feb86659fd93u;

    key = (key ^ key >> 32) * 0xd6e8feb86659fd93u;
    return key ^ key >> 32;
}

static uint64_t word_at(uint64_t key, size_t offset)
{
    return htole64(key ^ (offset / WORD * STRIDE));
}

/* As word_at, for two words. `places` is what word_at mixes into the first two of their block. */
static word_pair pair_at(uint64_t key, word_pair places, size_t pairs_on)
{
    word_pair words = key ^ (places + 2 * pairs_on * STRIDE);

#if __BYTE_ORDER == __BIG_ENDIAN
    words = (word_pair){htole64(words[0]), htole64(words[1])};
#endif
    return words;
}

void pattern_fill(void *bytes, size_t length, int64_t seed)
{
    uint64_t key = key_of(seed), word;
    word_pair places = {0, STRIDE};
    size_t at = 0;

    for (; at + BLOCK <= length; at += BLOCK, places += BLOCK / WORD * STRIDE) {
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK / PAIR; i++) {
            word_pair words = pair_at(key, places, i);

            memcpy((char *)bytes + at + i * PAIR, &words, PAIR);
        }
    }
    for (; at + WORD <= length; at += WORD) {
        word = word_at(key, at);
        memcpy((char *)bytes + at, &word, WORD);
    }
    word = word_at(key, at);
    memcpy((char *)bytes + at, &word, length - at);
}

/* Where the first block from `at` on that differs starts, or else the rest after whole blocks. */
static size_t skip_sound_blocks(const unsigned char *bytes, size_t at, size_t length, uint64_t key)
{
    word_pair places = (word_pair){0, STRIDE} + at / WORD * STRIDE;

    for (; at + BLOCK <= length; at += BLOCK, places += BLOCK / WORD * STRIDE) {
        word_pair wrong = {0, 0};

#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK / PAIR; i++) {
            word_pair words;

            memcpy(&words, bytes + at + i * PAIR, PAIR);
            wrong |= words ^ pair_at(key, places, i);
        }
        if (wrong[0] | wrong[1])
            break;
    }
    return at;
}

/* The same for words. */
static size_t skip_sound_words(const unsigned char *bytes, size_t at, size_t length, uint64_t key)
{
    for (; at + WORD <= length; at += WORD) {
        uint64_t word;

        memcpy(&word, bytes + at, WORD);
        if (word != word_at(key, at))
            break;
    }
    return at;
}

void pattern_remember(struct pattern_history *history, int64_t seed)
{
    history->keys[history->count++ % PATTERN_HISTORY_MAX] = key_of(seed);
}

static bool is_stale(const struct pattern_history *history, const unsigned char *bytes, size_t at,
                     size_t count)
{
    for (size_t i = 0; i < history->count && i < PATTERN_HISTORY_MAX; i++) {
        uint64_t old = word_at(history->keys[i], at);

        if (memcmp(bytes + at, &old, count) == 0)
            return true;
    }
    return false;
}

static struct damage find_damage(const unsigned char *bytes, struct extent part, int64_t seed,
                                 const struct pattern_history *history)
{
    uint64_t key = key_of(seed);
    size_t length = part.offset + part.length;
    size_t at = skip_sound_blocks(bytes, part.offset, length, key);
    struct damage damage = {0};

    for (; (at = skip_sound_words(bytes, at, length, key)) < length; at += WORD) {
        size_t count = length - at < WORD ? length - at : WORD;
        uint64_t right = word_at(key, at);
        bool stale = is_stale(history, bytes, at, count);

        for (size_t i = 0; i < count; i++) {
            if (bytes[at + i] == ((const unsigned char *)&right)[i])
                continue;
            if (damage.wrong++ == 0)
                damage.first = at + i;
            damage.last = at + i;
            damage.stale += stale;
        }
    }
    return damage;
}

int pattern_check(const void *buffer, struct extent part, int64_t seed,
                  const struct pattern_history *history, struct error *err)
{
    struct damage damage = find_damage(buffer, part, seed, history);
    const char *kind = damage.stale == 0              ? "altered, not stale"
                       : damage.stale == damage.wrong ? "all stale: the transfer never wrote them"
                                                      : "some stale, some altered";

    if (damage.wrong == 0)
        return 0;
    return error_set(err, "%zu of %zu bytes are wrong, from offset %zu to %zu (%s)", damage.wrong,
                     part.length, damage.first, damage.last, kind);
}
