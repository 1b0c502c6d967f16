/* Adds to discovery what other programs know, and what only root may read. It changes nothing. */
#pragma once

#include "agent/os/root.h"
#include "protocol/facts.h"

struct inspector {
    struct root_access *access;
    const char *root; /* the folder that stands for /; NULL for itself */
    int64_t last_start_ms;
};

/*
 * Answers within DISCOVERY_ANSWER_MS, and never fails: what cannot be learnt stays unknown. The
 * caller frees `out` with schema_free(&node_facts_schema, out).
 */
void inspect_node(struct inspector *inspector, const struct discovery_request *request,
                  struct node_facts *out);

/* For a person's command: all of it, without sudo. Programs are asked only if `sysfs` is /sys. */
void inspect_as_user(const char *sysfs, struct node_facts *out);

/* The rest is for the parts of inspect_node. */

enum {
    INSPECT_PROGRAM_MS = 10000
};

/* A path under the inspector's root. The caller frees it. */
char *inspect_path(const struct inspector *inspector, const char *format, ...) PRINTF_LIKE(2, 3);

/* 0 if the path is there, else the errno. */
int inspect_access(const struct inspector *inspector, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Runs a line of shell for each of `items`, with "$program" and "$item" set, as root where sudo
 * allows. Returns what each printed, for as many as finished in time; none without the program.
 */
struct strings inspect_each(struct inspector *inspector, const char *program, const char *line,
                            const struct strings *items);

/* The rest of the first line that starts with `label`, printable, or NULL. The caller frees it. */
char *inspect_value(const char *output, const char *label);

/* The port that an interface is on, if that is Ethernet; else NULL. */
struct port_facts *inspect_ethernet_port(const struct node_facts *node, const char *netdev);

/* inspect_dot1x.c, inspect_switch.c */
void inspect_dot1x(struct inspector *inspector, struct node_facts *node);
void inspect_lldp(struct inspector *inspector, struct node_facts *node);
void inspect_infiniband(struct inspector *inspector, struct node_facts *node);
