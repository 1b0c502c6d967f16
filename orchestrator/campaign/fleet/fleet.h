/*
 * The fleet: its nodes, their ports, the rails that those form, and what each can carry. build.h
 * fills it in from facts and probes, and after that it is only read.
 */
#pragma once

#include "campaign/fleet/node_report.h"
#include "model/record.h"

enum {
    RAILS_MAX = 256,
    GROUP_LEAST = 3, /* the fewest nodes whose failing together is put down to their switch */
};

/* A rail is a port that jobs can use. The other roles say why a port is none. */
enum port_role {
    ROLE_RAIL,
    ROLE_MANAGEMENT,
    ROLE_SPARE_PLANE,
    ROLE_NOT_GIVEN,
    ROLE_OTHER_FUNCTION,
    ROLE_FRONT_END,
    ROLE_UNADDRESSED,
    ROLE_NO_RDMA,
    ROLE_NO_COUNTERPART,
    ROLE_BEYOND_LIMIT,
};

/* What the user has said of a port. */
enum port_choice {
    CHOICE_NONE,
    CHOICE_NAMED, /* --hca names its rail, which makes it one whatever the facts say */
    CHOICE_NOT_NAMED,
    CHOICE_EXCLUDED, /* by --exclude-hca */
    CHOICE_WITHHELD, /* by a standing exclusion */
};

/* A PCIe link or physical port that cannot carry all of its ports at their line rate. */
struct shared_limit {
    double gbps;
    const struct pcie_link_facts *link; /* NULL for a physical port */
    size_t *ports;                      /* those of the node that cross it */
    size_t port_count;
};

struct fleet_port {
    const struct hca_facts *card;
    const struct port_facts *facts;
    const struct rdma_outcome *probe; /* whether verbs can open it */
    char *label;                      /* "mlx5_0", or "mlx5_0:3" */
    const struct gid_facts *gid;      /* the one to send from, or NULL */
    size_t rail;                      /* NONE unless its role is ROLE_RAIL */
    enum port_role role;
    enum port_choice choice;
    bool fastest;         /* no rail of its kind of node has a higher rate */
    bool moved;           /* similar nodes have this rail in another slot */
    bool owed;            /* an open finding names it, so it is tested even as a spare */
    bool worked_before;   /* it was in use in its node's last campaign */
    bool judged_before;   /* and got a verdict there */
    int owed_connections; /* that it must pass for its open findings to close */
    double line_gbps;     /* its rate, net of coding and headers; or NAN */
    struct shared_limit *limits;
    size_t limit_count;
};

struct fleet_node {
    const struct node_report *report; /* NULL for one that was never reached */
    bool present;                     /* reached, not lost since, and no alias */
    bool withheld;                    /* a standing exclusion keeps the whole node out */
    size_t alias_of;                  /* the node that is the same machine, or NONE */
    size_t kind; /* nodes of one shape or machine model, on one fabric, share it */
    size_t fabric;
    size_t group; /* its switch group, or NONE */
    size_t leaf;  /* the same, or where no group is given, the switch of its first rail */
    size_t place; /* in `order` */
    struct fleet_port *ports;
    size_t port_count;
};

/* Why a rail has to show that it carries RDMA before it is taken for one. */
enum rail_doubt {
    DOUBT_NONE,
    DOUBT_SLOWER, /* Ethernet beside faster rails, as a storage or second front-end port is */
    DOUBT_FRONT_END,
    DOUBT_UNADDRESSED,
};

struct fleet_rail {
    const char *name; /* what whole nodes call their port on it */
    enum link_layer link_layer;
    enum rail_doubt doubt;
};

/* One rail among the nodes of one kind. The counts leave out ports that the user has left out. */
struct census {
    size_t fabric;
    size_t nodes;
    size_t holders;
    size_t active;
    size_t addressed;
    const struct fleet_port *model; /* the port of a typical node, or NULL if none has it */
};

struct fleet {
    const struct settings *settings;
    const struct roster *roster;
    struct fleet_node *nodes; /* as in the roster */
    size_t node_count;
    size_t *order; /* the nodes by fabric, then by leaf, then as in the roster */
    size_t kind_count;
    size_t group_count;
    size_t leaf_count;
    size_t fabric_count;
    bool split_unexplained; /* only probes show that there are several fabrics, and no fact */
    struct fleet_rail *rails;
    size_t rail_count;
    struct census *census; /* by kind, and then by rail */
    struct obeyed_record *obeyed;
    size_t obeyed_count;
    struct strings notes; /* on the user's choices */
};

/* Both arguments must outlive the fleet. */
struct fleet *fleet_create(const struct settings *settings, const struct roster *roster);

/* Accepts NULL. */
void fleet_destroy(struct fleet *fleet);

/* Takes in a node that has been reached. Its ports have their labels from here on. */
void fleet_admit(struct fleet *fleet, size_t node, const struct node_report *report);

/* What makes nodes alike: the shape, or else the machine model. May be NULL. */
char *fleet_model_of(const struct fleet *fleet, size_t node);

/* The node's port on a rail, or NULL. */
const struct fleet_port *fleet_port_on(const struct fleet_node *node, size_t rail);

/* The port that an interface of the node is on, or NULL. */
const struct fleet_port *fleet_port_under(const struct fleet_node *node,
                                          const struct netdev_facts *netdev);

/* What a tool said of a port's card, or NULL. `tool` is NULL for whichever said it. */
const char *fleet_tool_value(const struct fleet_node *node, const struct fleet_port *port,
                             const char *tool, const char *name);

/* Whether any port of the same card is active. */
bool fleet_card_is_active(const struct fleet_node *node, const struct fleet_port *port);

/* Whether it has what a connection needs: on RoCE an IP address, or the GID of --gid-index. */
bool fleet_port_is_addressed(const struct fleet *fleet, const struct fleet_port *port);

/* Whether it is active and addressed. */
bool fleet_port_is_usable(const struct fleet *fleet, const struct fleet_port *port);

/* Why the port is not tested, going by its role and the user's choice; NULL if it is to be. */
const char *fleet_why_left_out(const struct fleet_port *port);

static inline const char *fleet_node_id(const struct fleet *fleet, size_t node)
{
    return fleet->roster->nodes[node].id;
}

static inline const struct census *fleet_census(const struct fleet *fleet, size_t kind, size_t rail)
{
    return &fleet->census[kind * fleet->rail_count + rail];
}

static inline bool port_is_chosen(const struct fleet_port *port)
{
    return port->choice == CHOICE_NONE || port->choice == CHOICE_NAMED;
}

static inline bool port_is_excluded(const struct fleet_port *port)
{
    return port->choice == CHOICE_EXCLUDED || port->choice == CHOICE_WITHHELD;
}

/* Whether the two have one name or one slot, so that a person would take them for one rail. */
bool ports_look_alike(const struct fleet_port *a, const struct fleet_port *b);

/* Zero it to start. It never has NONE. */
struct rail_set {
    uint64_t words[RAILS_MAX / 64];
};

#define ALL_RAILS ((struct rail_set){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}})

static inline void rail_set_add(struct rail_set *set, size_t rail)
{
    if (rail != NONE)
        set->words[rail / 64] |= (uint64_t)1 << rail % 64;
}

static inline bool rail_set_has(const struct rail_set *set, size_t rail)
{
    return rail != NONE && set->words[rail / 64] >> rail % 64 & 1;
}
