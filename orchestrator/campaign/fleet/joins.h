/* What the facts say of whether two nodes are on one fabric. */
#pragma once

#include "campaign/fleet/fleet.h"

/* What the whole fleet shows. */
struct joins {
    const struct fleet *fleet;
    bool addresses_clash;   /* two nodes have one LID or IP address on a rail */
    bool infiniband_is_one; /* nothing suggests that there are several InfiniBand fabrics */
};

/* Whether it is an active InfiniBand port on one of the fastest rails, and has a LID. */
bool joins_has_lid(const struct fleet_port *port);

struct joins joins_survey(const struct fleet *fleet);

/* Whether the two are meant to meet: they share a subnet or a switch, or have routes to each other.
 */
bool joins_expect(const struct joins *joins, size_t a, size_t b);

/* Whether the two cannot be on one fabric, as they have different subnet managers. */
bool joins_rule_out(const struct fleet *fleet, size_t a, size_t b);

/* Whether the facts account for two nodes that did not meet. */
bool joins_explain_split(const struct joins *joins, size_t a, size_t b);
