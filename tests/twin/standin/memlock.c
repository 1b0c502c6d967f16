/* An RDMA node lets its users lock any amount of memory, which this machine may not be able to. */
#include <sys/resource.h>

#include "tests/twin/standin/next.h"

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getrlimit(__rlimit_resource_t resource, struct rlimit *out)
{
    FIND_NEXT(getrlimit);
    if (resource != RLIMIT_MEMLOCK)
        return next(resource, out);
    *out = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    return 0;
}
