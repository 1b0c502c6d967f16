#include "common/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

static bool parse_bits(const char *text, int most, int *out)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || digits > 3 || text[digits])
        return false;
    *out = (int)strtol(text, NULL, 10);
    return *out <= most;
}

bool prefix_parse(const char *text, struct prefix *out)
{
    const char *slash;
    char *host;
    bool valid;

    if (!text)
        return false;
    *out = strchr(text, ':') ? (struct prefix){AF_INET6, 16, .bits = 128}
                             : (struct prefix){AF_INET, 4, .bits = 32};
    slash = strchrnul(text, '/');
    host = xstrndup(text, (size_t)(slash - text));
    valid = inet_pton(out->family, host, out->bytes) == 1;
    free(host);
    return valid && (!*slash || parse_bits(slash + 1, out->bits, &out->bits));
}

struct prefix prefix_subnet(const struct prefix *address)
{
    struct prefix subnet = *address;

    for (size_t bit = (size_t)subnet.bits; bit < 8 * subnet.size; bit++)
        subnet.bytes[bit / 8] &= (unsigned char)~(0x80 >> bit % 8);
    return subnet;
}

bool prefix_same_host(const struct prefix *a, const struct prefix *b)
{
    return a->family == b->family && memcmp(a->bytes, b->bytes, a->size) == 0;
}

bool mac_parse(const char *text, unsigned char out[6])
{
    for (int i = 0; i < 6; i++, text += 3) {
        if (!text || strspn(text, "0123456789abcdefABCDEF") != 2 || text[2] != (i < 5 ? ':' : '\0'))
            return false;
        out[i] = (unsigned char)strtol(text, NULL, 16);
    }
    return true;
}
