/* Ansible's hosts, groups and variables, whichever syntax gave them. */
#pragma once

#include "inventory/collector.h"

enum variable {
    VARIABLE_HOST,
    VARIABLE_USER,
    VARIABLE_PORT,
    VARIABLE_SWITCH_GROUP,
    VARIABLE_PRIORITY,
    VARIABLE_COUNT,
};

/* A host or a group. */
struct ansible_item {
    char *name;
    int line;
    char *values[VARIABLE_COUNT];
    int lines[VARIABLE_COUNT];
    size_t *parents; /* groups */
    size_t parent_count;
    int depth;                      /* below "all"; 0 until it is worked out */
    size_t sources[VARIABLE_COUNT]; /* the group that gives each value, plus 1; 0 for none */
};

struct ansible_items {
    struct ansible_item *items;
    size_t count;
    struct name_index index;
};

/* Start with only `c` set. */
struct ansible {
    struct collector *c;
    struct ansible_items hosts;
    struct ansible_items groups;
    size_t *current; /* the hosts of the last pattern */
    size_t current_count;
    bool gives_way; /* a second value for a variable is dropped, and is no error */
};

/* The place of a group, which is made if it is new. */
size_t ansible_group(struct ansible *a, const char *name);
void ansible_add_child(struct ansible *a, size_t parent, size_t child);
int ansible_set_for_group(struct ansible *a, size_t group, const char *key, const char *value,
                          struct error *err);

/* Adds the hosts of `pattern` to a group. ansible_set_for_hosts then applies to them. */
int ansible_add_hosts(struct ansible *a, size_t group, const char *pattern, struct error *err);
int ansible_set_for_hosts(struct ansible *a, const char *key, const char *value, struct error *err);

/* Whether a variable of this name bears on a node. */
bool ansible_is_read(const char *key);

/* If `status` is 0, gives the collector the hosts with what they inherit. Frees `a` either way. */
int ansible_finish(struct ansible *a, int status, struct error *err);
