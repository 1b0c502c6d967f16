/* IP and MAC addresses, from their text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An IP address and its prefix length, which is all of its bits where the text gives none. */
struct prefix {
    int family;
    size_t size; /* of `bytes` */
    unsigned char bytes[16];
    int bits;
};

bool prefix_parse(const char *text, struct prefix *out);

/* The same with the bits of the host cleared. */
struct prefix prefix_subnet(const struct prefix *address);

/* Whether the two are one address, whatever their prefix lengths. */
bool prefix_same_host(const struct prefix *a, const struct prefix *b);

bool mac_parse(const char *text, unsigned char out[6]);
