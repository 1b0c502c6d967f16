/* Why a jump host opened no connection. A master ssh tells only its own log, at level DEBUG1. */
#pragma once

#include "common/text.h"

struct refusal {
    char *target; /* HOST:PORT */
    long channel; /* ssh's number for it, until that is used again */
    char *reason; /* NULL unless it was refused */
};

/* Zero it to start. */
struct refusals {
    struct buffer line;
    struct refusal *requests;
    size_t count;
};

void refusals_take_log(struct refusals *refusals, const char *bytes, size_t length);

/* The reason of the last request for this host, or NULL if the log gave none. */
const char *refusals_find(const struct refusals *refusals, const char *host, int port);

void refusals_free(struct refusals *refusals);
