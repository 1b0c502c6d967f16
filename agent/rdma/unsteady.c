#include "agent/rdma/unsteady.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/alloc.h"

struct unsteady {
    atomic_int holders;
    atomic_int count;
    atomic_bool over;
};

struct unsteady_part unsteady_create(void)
{
    return unsteady_join((struct unsteady_part){xcalloc(1, sizeof(struct unsteady))});
}

struct unsteady_part unsteady_join(struct unsteady_part other)
{
    other.all->holders++;
    other.all->count++;
    return (struct unsteady_part){other.all, true};
}

bool unsteady_tell(struct unsteady_part *part, bool steady)
{
    if (!part->all)
        return false;
    if (!steady && !part->counted)
        part->all->count++;
    else if (steady && part->counted && --part->all->count == 0)
        part->all->over = true;
    part->counted = !steady;
    return part->all->over;
}

void unsteady_leave(struct unsteady_part *part)
{
    unsteady_tell(part, true);
    if (part->all && --part->all->holders == 0)
        free(part->all);
    part->all = NULL;
}
