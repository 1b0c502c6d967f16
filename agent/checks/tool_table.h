/* The tools: how each is called, and what it must say. */
#pragma once

#include "protocol/facts.h"
#include "protocol/tools.h"

enum tool_scope {
    SCOPE_DRIVERS,  /* once, for the software of NVIDIA's cards */
    SCOPE_CARDS,    /* once, for all of NVIDIA's physical functions */
    SCOPE_FUNCTION, /* for each of those, by PCI address */
    SCOPE_HCA,      /* for each HCA of any vendor, by name */
};

/* A line of output that starts with `label`, after any indent. */
struct tool_field {
    const char *label;
    const char *name; /* of the value that follows the label; NULL to keep none */
    bool required;
    bool first_word; /* the rest of the line is other columns */
};

enum {
    TOOL_ARGUMENTS_MAX = 4,
    TOOL_FIELDS_MAX = 8
};

struct tool {
    const char *name;
    const char *other_name; /* in mstflint */
    const char *package;
    enum tool_scope scope;
    bool needs_root;
    bool reports_recovery;
    bool optional;        /* it is used where it is installed */
    bool partial_answers; /* it exits 1 when a part is lacking, such as the cable */
    const char *arguments[TOOL_ARGUMENTS_MAX + 1]; /* tool_device stands for the device */
    struct tool_field fields[TOOL_FIELDS_MAX + 1];
    /* For what `fields` cannot express. It runs on a result that has passed so far. */
    void (*read_more)(const struct node_facts *facts, const char *output,
                      struct tool_result *result);
};

extern const char tool_device[];
extern const struct tool tool_table[];
extern const size_t tool_table_count;
