/* What a node says about itself when it has been reached. */
#pragma once

#include "protocol/facts.h"
#include "protocol/rdma.h"
#include "protocol/tools.h"

/* What a look at a node has shown. */
struct usage {
    struct strings signs; /* of other people's work; none if it is idle */
    struct strings blind; /* what could not be seen */
};

/* It must outlive the campaign. */
struct node_report {
    char *address;
    struct node_facts facts;
    struct rdma_outcomes probes; /* one for each port of `facts`, in order */
    struct tool_results tools;   /* none unless the check is wanted */
    struct strings programs; /* those of the pair checks that it has; "tcp" is the agent itself */
    struct usage usage;
};
