/* What a campaign asks of a provider. */
#pragma once

#include "common/text.h"

struct provision_request {
    char *provider;         /* a name, an absolute path, or NULL */
    struct strings options; /* "KEY=VALUE" */
    char *subnet;           /* of the secondary VNICs, or NULL */
    int launch;             /* nodes, or UNKNOWN */
    bool keep;
    int timeout_ms; /* of one call */
    int fanout;
};
