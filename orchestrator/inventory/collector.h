/* Where the reader of each form puts its nodes. Private to inventory/. */
#pragma once

#include "common/hostlist.h"
#include "inventory/index.h"
#include "inventory/inventory.h"

struct collector {
    const char *source;
    enum naming_rule rule;
    struct roster roster;
    struct inventory_remarks *remarks;
    int line; /* the reader keeps it up to date, for errors; 0 where no line is to blame */
    struct name_index ids;
    size_t spent;
    struct strings terminated; /* instances that were left out */
};

/* What a file says in one place. All but `pattern` may be NULL. */
struct entry {
    const char *pattern; /* `[user@]host[:port]`, with ranges */
    const char *address; /* where to log in, if not at that host */
    const char *user;
    const char *port;
    const char *group;
    const char *name;
    const char *shape;
    bool first_group_wins; /* else a node that comes again with another group is an error */
    bool verbatim;         /* where IDs are allowed, `pattern` is one as it stands */
};

int collector_add(struct collector *c, const struct entry *entry, struct error *err);

/* Adds each pattern of a hostlist, with what else `entry` says. */
int collector_add_hostlist(struct collector *c, const char *list, struct entry entry,
                           struct error *err);

/* Counts work, so that a small file of repeated ranges or YAML aliases cannot take for ever. */
int collector_spend(struct collector *c, size_t entries, struct error *err);

/* Hands over the nodes if `status` is 0, else says where `err` arose. Returns `status`. */
int collector_finish(struct collector *c, int status, struct roster *out, struct error *err);

/* One file each. A reader may cut up `text`; a test for its form looks at the whole of it. */
int read_list(struct collector *c, char *text, struct error *err);
bool is_table(const char *text);
int read_table(struct collector *c, char *text, struct error *err);
bool is_json(const char *text);
int read_json(struct collector *c, char *text, struct error *err);
bool is_ini(const char *text);
int read_ini(struct collector *c, char *text, struct error *err);
bool is_yaml(const char *text);
int read_yaml(struct collector *c, char *text, struct error *err);
bool is_topology(const char *text);
int read_topology(struct collector *c, char *text, struct error *err);
