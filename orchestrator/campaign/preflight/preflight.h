/* What the nodes' own facts say, before any transfer. rules.h fills it in. */
#pragma once

#include "campaign/fleet/fleet.h"
#include "model/arena.h"

enum port_use {
    USE_READY,
    USE_DOWN,       /* or without an address, or below its peers */
    USE_BROKEN,     /* it failed by itself, with no partner involved */
    USE_UNTESTABLE, /* it should be tested and cannot be, through no fault */
    USE_UNUSED,
    USE_EXCLUDED,
};

struct port_result {
    enum port_use use;
    const char *reason;   /* for any use but USE_READY */
    const char *oddity;   /* how it differs from its peers, or NULL */
    bool condemned;       /* by a finding on the port itself */
    enum cause slowed_by; /* a fault that has been found, and that holds it under its ceiling */
};

struct node_result {
    struct port_result *ports; /* as in the fleet */
    const char *reason;        /* why it cannot be called good, or NULL */
    bool unreadable;           /* a value that is expected of it cannot be read */
    bool has_fault;
    bool lacks_memlock; /* its limit is too low for a job, and explains what it cannot set up */
    bool lent; /* a pod or a guest has some of its rails, so that it is not short of them */
};

struct preflight {
    const struct fleet *fleet;
    const struct settings *settings;
    struct node_result *nodes;
    struct filed {
        struct finding *finding;
        bool of_partners; /* it names no node, and concerns only partners */
    } * findings;
    size_t finding_count;
    struct strings notes;
    unsigned checks; /* a bit for each pair check that is to run where it can */
    struct arena *arena;
};

/* Each port starts with the use that its role, its state and the user's choice give it. */
struct preflight *preflight_create(const struct fleet *fleet);

/* Accepts NULL. */
void preflight_destroy(struct preflight *p);

struct port_result *preflight_port(const struct preflight *p, size_t node,
                                   const struct fleet_port *port);

/* Accepts NULL for `port`. */
bool preflight_is_ready(const struct preflight *p, size_t node, const struct fleet_port *port);
size_t preflight_count_use(const struct preflight *p, size_t node, enum port_use use);
void preflight_set_use(struct preflight *p, size_t node, const struct fleet_port *port,
                       enum port_use use, const char *reason);

/* The first reason stands. */
void preflight_leave_untested(struct preflight *p, size_t node, const char *reason);
void preflight_leave_unreadable(struct preflight *p, size_t node);

/* A fault, unless so many ready ports are all that --rails asks for. */
enum severity severity_with_spares(const struct settings *settings, size_t ready);

/* The same for a node, whose port at issue has been taken out of use. */
enum severity preflight_severity(const struct preflight *p, size_t node);

/* The same for a port that works below its peers. Where the options allow it, a spare takes its
 * place. */
enum severity preflight_demote(struct preflight *p, size_t node, const struct fleet_port *port);

void preflight_file(struct preflight *p, struct finding *finding);

/* Makes the ports with these labels the parts of a finding on their node. */
void preflight_name_ports(struct preflight *p, struct finding *finding,
                          const struct strings *labels);

/* Findings of one kind on ports of one node. With `whole`, several become one with that message. */
void preflight_file_each(struct preflight *p, struct finding **found, size_t count,
                         const char *whole);

/* Adds what HCAs the node has to a finding's evidence. */
void preflight_add_inventory(struct preflight *p, size_t node, struct finding *finding);
