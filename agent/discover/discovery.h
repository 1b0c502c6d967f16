/* What the steps of discovery share. discover.c lists them; each builds on those before it. */
#pragma once

#include "agent/discover/host.h"
#include "agent/os/sysfs.h"
#include "protocol/facts.h"

struct discovery {
    const char *sysfs;
    struct folder root;
    const struct host *host;
    struct node_facts *node;
    struct strings overlays; /* the interfaces that are tunnels */
};
