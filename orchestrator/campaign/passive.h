/* What --passive has seen. Private to passive*.c. */
#pragma once

#include "campaign/job/congestion.h"
#include "campaign/live.h"

struct watched_port {
    struct hca *hca;
    bool counted; /* its counters could be read */
    struct traffic traffic;
    bool held_back;
    bool pauses;
    char *rises; /* in words, or NULL */
};

struct watched_node {
    struct job job;
    struct watched_port *ports; /* one for each lane of the job */
};
