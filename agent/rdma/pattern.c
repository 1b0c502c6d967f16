#include "agent/rdma/pattern.h"

#include <endian.h>
#include <string.h>

#include "protocol/schema.h"

#define WORD sizeof(uint64_t)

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
    return htole64(key ^ (offset / WORD * 0x9e3779b97f4a7c15u));
}

void pattern_fill(void *bytes, size_t length, int64_t seed)
{
    uint64_t key = key_of(seed), word;
    size_t at = 0;

    for (; at + WORD <= length; at += WORD) {
        word = word_at(key, at);
        memcpy((char *)bytes + at, &word, WORD);
    }
    word = word_at(key, at);
    memcpy((char *)bytes + at, &word, length - at);
}

/* Where the first word that differs starts, or else what is left after the whole words. */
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

static struct damage find_damage(const unsigned char *bytes, size_t length, int64_t seed,
                                 int64_t old_seed)
{
    uint64_t key = key_of(seed), old_key = key_of(old_seed);
    struct damage damage = {0};

    for (size_t at = 0; (at = skip_sound_words(bytes, at, length, key)) < length; at += WORD) {
        size_t count = length - at < WORD ? length - at : WORD;
        uint64_t right = word_at(key, at), old = word_at(old_key, at);
        bool stale = old_seed != UNKNOWN && memcmp(bytes + at, &old, count) == 0;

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

int pattern_check(const void *bytes, size_t length, int64_t seed, int64_t old_seed,
                  struct error *err)
{
    struct damage damage = find_damage(bytes, length, seed, old_seed);
    const char *kind = damage.stale == 0              ? "altered, not stale"
                       : damage.stale == damage.wrong ? "all stale: the transfer never wrote them"
                                                      : "some stale, some altered";

    if (damage.wrong == 0)
        return 0;
    return error_set(err, "%zu of %zu bytes are wrong, from offset %zu to %zu (%s)", damage.wrong,
                     length, damage.first, damage.last, kind);
}
