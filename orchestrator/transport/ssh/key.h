/* Public keys in SSH's wire format, and their text forms. */
#pragma once

#include "common/text.h"

/* Bytes that belong to someone else. */
struct span {
    const char *data;
    size_t length;
};

/* Takes one length-prefixed string off the front of `from`. False if it is cut short. */
bool span_take_string(struct span *from, struct span *out);
bool span_is(struct span span, const char *text);
bool span_equal(struct span span, const struct buffer *bytes);

/* The name of the key's algorithm; empty for a malformed key. */
struct span key_type(struct span key);

/* "SHA256:...", as ssh shows it. The caller frees the result. */
char *key_fingerprint(struct span key);

/* The size of an RSA key; 0 for any other. */
size_t key_rsa_bits(struct span key);

/* Before 1.11, libssh2 has RSA only with SHA-1, which OpenSSH has turned off. */
bool key_rsa_is_usable(void);

/* Whether the libssh2 in use can log in with, or verify, a key of this type. */
bool key_type_is_usable(struct span type);

/* Appends the bytes of `text`, in which line breaks are skipped. False if it is not base64. */
bool base64_decode(struct span text, struct buffer *out);
void base64_encode(struct span bytes, struct buffer *out);
