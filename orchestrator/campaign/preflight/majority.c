#include "campaign/preflight/majority.h"

#include <stdlib.h>

struct majority majority_create(const struct fleet *fleet)
{
    return (struct majority){fleet, .lead = xcalloc(fleet->kind_count, sizeof(int))};
}

void majority_free(struct majority *majority)
{
    free(majority->lead);
}

void majority_count(struct majority *majority, size_t node, bool has)
{
    majority->holders += has;
    majority->lead[majority->fleet->nodes[node].kind] += has ? 1 : -1;
}

bool majority_holds(const struct majority *majority, size_t node)
{
    return majority->holders && majority->lead[majority->fleet->nodes[node].kind] >= 0;
}
