/*
 * The hashed names of a known_hosts file. Each is an HMAC-SHA1 under a salt of its own, so a host
 * must be hashed once for each of them. That is done for 16 at a time in vector registers, for
 * which libcrypto has no call.
 */
#pragma once

#include "common/text.h"

/* Zero it to start. */
struct hashed_names {
    struct name_batch *batches;
    size_t batch_count, count;
};

/* Adds "|1|SALT|DIGEST" under the caller's `number`. False if the text is no such thing. */
bool hashed_names_add(struct hashed_names *names, const char *text, size_t number);

/* Calls `on_match` with the number of each that is the hash of `name`. */
void hashed_names_find(struct hashed_names *names, const char *name,
                       void (*on_match)(void *user, size_t number), void *user);

void hashed_names_free(struct hashed_names *names);

/* Appends the hash of `name` under a new salt, or the name itself if there is no randomness. */
void hashed_name_format(const char *name, struct buffer *out);
