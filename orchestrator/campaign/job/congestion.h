/* What a port's counters say of its traffic, and of what held that back. */
#pragma once

#include "campaign/job/job.h"
#include "protocol/activity.h"

struct traffic {
    double sent_gbps;
    double received_gbps;
};

/* A counter that has never moved gives 0. */
struct traffic congestion_traffic(const struct node_facts *facts, const struct port_facts *port,
                                  const struct port_window *window);

/* Two readings of one port. */
struct interval {
    const struct counters *before;
    const struct counters *after;
};

/* Whether a counter of this name counts lost packets, as any driver spells it. */
bool congestion_is_loss(const char *name);

/* The counters of pushback, loss, link-downs and errors that rose, by how much; or NULL. */
json_t *congestion_rises(struct interval port);

enum pushback {
    PUSHBACK_SENDING,   /* the fabric held up what the port sent */
    PUSHBACK_RECEIVING, /* what it received had waited in a switch's queue */
    PUSHBACK_OWN,       /* it could not keep up, and paused the fabric */
};

/* Whether a counter shows more of that than comes with so many bytes anyway. */
bool congestion_shows(struct interval port, enum pushback kind, double bytes);

/* Of a transfer of `bytes` from end `from`, while the test sent `back_bytes` the other way. */
struct strain congestion_strain(const struct interval ends[2], int from, int64_t bytes,
                                int64_t back_bytes, int mtu_bytes);
