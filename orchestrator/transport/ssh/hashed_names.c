#include "transport/ssh/hashed_names.h"

#include <arpa/inet.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "transport/ssh/key.h"

#define HASH_MAGIC "|1|"
#define ROTATE(x, bits) ((x) << (bits) | (x) >> (32 - (bits)))

enum {
    LANE_COUNT = 16,
    DIGEST_WORDS = 5,
    DIGEST_BYTES = 20,
    BLOCK_WORDS = 16,
    BLOCK_BYTES = 64
};

/* One word of each of 16 hashes. */
typedef uint32_t lanes __attribute__((vector_size(LANE_COUNT * 4), aligned(4)));

struct name_batch {
    lanes salt[DIGEST_WORDS], digest[DIGEST_WORDS];
    lanes inner[DIGEST_WORDS], outer[DIGEST_WORDS]; /* SHA-1's state after the padded salt */
    bool states_are_set;
    size_t numbers[LANE_COUNT];
};

/* SHA-1's compression function (FIPS 180-4, 6.1.2). */
static inline __attribute__((always_inline)) void run_rounds(const lanes *state, const lanes *block,
                                                             lanes *out)
{
    lanes a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], w[BLOCK_WORDS];

#pragma GCC unroll 80
    for (int t = 0; t < 80; t++) {
        lanes next = t < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999u
                     : t < 40 ? (b ^ c ^ d) + 0x6ed9eba1u
                     : t < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdcu
                              : (b ^ c ^ d) + 0xca62c1d6u;

        if (t < BLOCK_WORDS)
            w[t] = block[t];
        else
            w[t % 16] = ROTATE(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
        next += e + w[t % 16] + ROTATE(a, 5);
        e = d, d = c, c = ROTATE(b, 30), b = a, a = next;
    }
    a += state[0], b += state[1], c += state[2], d += state[3], e += state[4];
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e;
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static void compress_avx512(const lanes *state,
                                                               const lanes *block, lanes *out)
{
    run_rounds(state, block, out);
}

__attribute__((target("avx2"))) static void compress_avx2(const lanes *state, const lanes *block,
                                                          lanes *out)
{
    run_rounds(state, block, out);
}
#endif

static void compress(const lanes *state, const lanes *block, lanes *out)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        compress_avx512(state, block, out);
    else if (__builtin_cpu_supports("avx2"))
        compress_avx2(state, block, out);
    else
#endif
        run_rounds(state, block, out);
}

static uint32_t word_at(const char *bytes, size_t index)
{
    uint32_t word;

    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return ntohl(word);
}

bool hashed_names_add(struct hashed_names *names, const char *text, size_t number)
{
    const char *start = text_starts_with(text, HASH_MAGIC) ? text + strlen(HASH_MAGIC) : "";
    const char *bar = strchr(start, '|');
    struct buffer salt = {0}, digest = {0};
    bool valid = bar && base64_decode((struct span){start, (size_t)(bar - start)}, &salt) &&
                 base64_decode((struct span){bar + 1, strlen(bar + 1)}, &digest) &&
                 salt.length == DIGEST_BYTES && digest.length == DIGEST_BYTES;

    if (valid) {
        size_t lane = names->count++ % LANE_COUNT;
        struct name_batch *batch = lane ? &names->batches[names->batch_count - 1]
                                        : APPEND(names->batches, names->batch_count);

        for (size_t i = 0; i < DIGEST_WORDS; i++) {
            batch->salt[i][lane] = word_at(salt.data, i);
            batch->digest[i][lane] = word_at(digest.data, i);
        }
        batch->numbers[lane] = number;
        batch->states_are_set = false;
    }
    buffer_free(&salt);
    buffer_free(&digest);
    return valid;
}

static void start_hash(lanes *state, const lanes *salt, uint32_t pad)
{
    static const uint32_t initial[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    lanes block[BLOCK_WORDS];

    for (size_t i = 0; i < BLOCK_WORDS; i++)
        block[i] = (i < DIGEST_WORDS ? salt[i] : (lanes){0}) ^ pad;
    for (size_t i = 0; i < DIGEST_WORDS; i++)
        state[i] = (lanes){0} + initial[i];
    compress(state, block, state);
}

/* The blocks that end a hash of one block and then `text`. The caller frees them. */
static lanes *pad_text(const char *text, size_t length, size_t *word_count)
{
    size_t count = ((length + 8) / BLOCK_BYTES + 1) * BLOCK_WORDS;
    char *bytes = xcalloc(count, sizeof(uint32_t));
    lanes *words = xcalloc(count, sizeof *words);

    memcpy(bytes, text, length);
    bytes[length] = '\x80';
    for (size_t i = 0; i < count; i++)
        words[i] += word_at(bytes, i);
    words[count - 1] += (uint32_t)(BLOCK_BYTES + length) * 8;
    free(bytes);
    *word_count = count;
    return words;
}

static bool lane_is_equal(const lanes *a, const lanes *b, size_t lane)
{
    for (size_t i = 0; i < DIGEST_WORDS; i++)
        if (a[i][lane] != b[i][lane])
            return false;
    return true;
}

void hashed_names_find(struct hashed_names *names, const char *name,
                       void (*on_match)(void *user, size_t number), void *user)
{
    size_t word_count, last_count;
    lanes *words = pad_text(name, strlen(name), &word_count);
    lanes *last = pad_text((char[DIGEST_BYTES]){0}, DIGEST_BYTES, &last_count);

    for (size_t i = 0; i < names->batch_count; i++) {
        struct name_batch *batch = &names->batches[i];
        lanes hash[DIGEST_WORDS];

        if (!batch->states_are_set) {
            start_hash(batch->inner, batch->salt, 0x36363636);
            start_hash(batch->outer, batch->salt, 0x5c5c5c5c);
            batch->states_are_set = true;
        }
        for (size_t at = 0; at < word_count; at += BLOCK_WORDS)
            compress(at ? last : batch->inner, words + at, last);
        compress(batch->outer, last, hash);
        for (size_t lane = 0; lane < LANE_COUNT; lane++)
            if (lane_is_equal(hash, batch->digest, lane) && i * LANE_COUNT + lane < names->count)
                on_match(user, batch->numbers[lane]);
    }
    free(words);
    free(last);
}

void hashed_names_free(struct hashed_names *names)
{
    free(names->batches);
}

void hashed_name_format(const char *name, struct buffer *out)
{
    unsigned char salt[DIGEST_BYTES], digest[DIGEST_BYTES];

    if (RAND_bytes(salt, sizeof salt) != 1 ||
        !HMAC(EVP_sha1(), salt, sizeof salt, (const unsigned char *)name, strlen(name), digest,
              NULL)) {
        buffer_printf(out, "%s", name);
        return;
    }
    buffer_printf(out, HASH_MAGIC);
    base64_encode((struct span){(const char *)salt, sizeof salt}, out);
    buffer_printf(out, "|");
    base64_encode((struct span){(const char *)digest, sizeof digest}, out);
}
