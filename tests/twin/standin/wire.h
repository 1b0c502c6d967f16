/* What happens to the requests of one completion queue between two ports: rate, faults, counts. */
#pragma once

#include "tests/twin/standin/copier.h"
#include "tests/twin/standin/crew.h"
#include "tests/twin/standin/model.h"

struct wire {
    struct flow flow;
    bool writes;
    int64_t generation; /* of the model, when the rate was worked out; 0 for never */
    double ns_per_byte;
    int64_t round_trip_ns;
    int family_events; /* IPV4_EVENTS or IPV6_EVENTS on Ethernet, else 0 */
    int mtu_shift;
    uint64_t random;
    double corrupt_every, until_corrupt; /* in bytes */
    uint64_t bytes, packets, requests;   /* that are not counted yet */
    uint64_t counted_bytes;
    struct copier copier;
};

/* For a new thread, which has another crew and may find other bytes in the buffers. */
void wire_reset(struct wire *wire);

/* Makes ready for requests between these two. The lengths are those of their regions. */
void wire_aim(struct wire *wire, const struct qp_slot *own, const struct qp_slot *peer, bool writes,
              uint64_t own_length, uint64_t peer_length);

/* Tells the crew that nothing gets through. */
void wire_stand_still(struct wire *wire);

/* Returns false if the other process is gone. */
bool wire_carry(struct wire *wire, const struct move *move);

/* Brings the buffers and counters up to date. */
void wire_settle(struct wire *wire, int64_t skipped_ns);
