#include "protocol/greeting.h"

#include <inttypes.h>

#include "common/alloc.h"

char *greeting_for(const void *program, size_t length)
{
    /* FNV-1a: this guards against damage, and SSH against tampering. */
    uint64_t sum = 0xcbf29ce484222325u;

    for (size_t i = 0; i < length; i++)
        sum = (sum ^ ((const unsigned char *)program)[i]) * 0x100000001b3u;
    return xasprintf(GREETING_PREFIX "%zu %016" PRIx64, length, sum);
}
