/* Where the reader of each form puts its nodes. A reader may cut up its text. */
#pragma once

#include "common/hostlist.h"
#include "inventory/names.h"

enum {
    INVENTORY_NOTE_WIDTH = 200 /* of a list of names in a note */
};

/* What a person should know of how the nodes were read. Zero it to start. */
struct inventory_remarks {
    const char *form;     /* such as "Ansible INI"; static */
    struct strings notes; /* the caller frees them */
};

struct collector {
    const char *source;
    enum naming_rule rule;
    struct roster roster;
    struct inventory_remarks *remarks;
    int line; /* the reader keeps it up to date, for errors; 0 where no line is to blame */
    struct string_map ids;
    size_t entries;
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
    bool first_wins; /* else a node that comes again with other values is an error */
    bool verbatim;   /* where IDs are allowed, `pattern` is one as it stands */
};

int collector_add(struct collector *c, const struct entry *entry, struct error *err);

/* Adds each pattern of a hostlist, with what else `entry` says. */
int collector_add_hostlist(struct collector *c, const char *list, struct entry entry,
                           struct error *err);

/* Counts work, so that a small file of repeated ranges or YAML aliases cannot take for ever. */
int collector_count(struct collector *c, size_t entries, struct error *err);

/* Hands over the nodes if `status` is 0, else says where `err` arose. Returns `status`. */
int collector_finish(struct collector *c, int status, struct roster *out, struct error *err);
