#include "transport/ssh/key.h"

#include <libssh2.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

bool span_take_string(struct span *from, struct span *out)
{
    size_t length = 0;

    if (from->length < 4)
        return false;
    for (int i = 0; i < 4; i++)
        length = length << 8 | (unsigned char)from->data[i];
    if (length > from->length - 4)
        return false;
    *out = (struct span){from->data + 4, length};
    *from = (struct span){from->data + 4 + length, from->length - 4 - length};
    return true;
}

bool span_is(struct span span, const char *text)
{
    return span.length == strlen(text) && memcmp(span.data, text, span.length) == 0;
}

bool span_equal(struct span span, const struct buffer *bytes)
{
    return span.length == bytes->length && memcmp(span.data, buffer_text(bytes), span.length) == 0;
}

struct span key_type(struct span key)
{
    struct span type = {"", 0};

    span_take_string(&key, &type);
    return type;
}

char *key_fingerprint(struct span key)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer text = {0};

    SHA256((const unsigned char *)key.data, key.length, digest);
    buffer_printf(&text, "SHA256:");
    base64_encode((struct span){(const char *)digest, sizeof digest}, &text);
    text.data[strcspn(text.data, "=")] = '\0';
    return buffer_take(&text);
}

size_t key_rsa_bits(struct span key)
{
    struct span type, exponent, modulus;

    if (!span_take_string(&key, &type) || !span_is(type, "ssh-rsa") ||
        !span_take_string(&key, &exponent) || !span_take_string(&key, &modulus) || !modulus.length)
        return 0;
    return 8 * (modulus.length - 1) +
           (modulus.data[0] ? 32 - (size_t)__builtin_clz((unsigned char)modulus.data[0]) : 0);
}

bool key_rsa_is_usable(void)
{
    return libssh2_version(0x010b00) != NULL;
}

bool key_type_is_usable(struct span type)
{
    return span_is(type, "ssh-ed25519") || span_is(type, "ecdsa-sha2-nistp256") ||
           span_is(type, "ecdsa-sha2-nistp384") || span_is(type, "ecdsa-sha2-nistp521") ||
           (span_is(type, "ssh-rsa") && key_rsa_is_usable());
}

bool base64_decode(struct span text, struct buffer *out)
{
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    unsigned char *bytes = xcalloc(text.length + 4, 1);
    int length = 0, more = 0;
    bool valid = false;

    if (context) {
        EVP_DecodeInit(context);
        valid = EVP_DecodeUpdate(context, bytes, &length, (const unsigned char *)text.data,
                                 (int)text.length) >= 0 &&
                EVP_DecodeFinal(context, bytes + length, &more) >= 0;
    }
    if (valid)
        buffer_add(out, bytes, (size_t)length + (size_t)more);
    explicit_bzero(bytes, text.length);
    free(bytes);
    EVP_ENCODE_CTX_free(context);
    return valid;
}

void base64_encode(struct span bytes, struct buffer *out)
{
    unsigned char *text = xcalloc(bytes.length / 3 + 2, 4);
    int length = EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.length);

    buffer_add(out, text, (size_t)length);
    free(text);
}
