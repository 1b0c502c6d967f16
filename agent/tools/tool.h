/* One tool: how it is called, what it must say, and how what it did becomes its result. */
#pragma once

#include "agent/os/process.h"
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
    bool empty_folder; /* it reads the files of its working folder */
    enum stopping stopping;
    bool optional;        /* it is used where it is installed */
    bool partial_answers; /* it exits 1 when a part is lacking, such as the cable */
    const char *arguments[TOOL_ARGUMENTS_MAX + 1]; /* tool_device stands for the device */
    struct tool_field fields[TOOL_FIELDS_MAX + 1];
    /* For what `fields` cannot express. It runs on a result that has passed so far. */
    void (*read_more)(const struct node_facts *facts, const char *output,
                      struct tool_result *result);
};

void tool_judge(const struct tool *tool, const struct node_facts *facts,
                const struct process_result *run, struct tool_result *result);

/* For a tool that failed, or could not be started: it is skipped if a limit explains that. */
void tool_fail(struct tool_result *result, enum tool_reason reason, const char *what);

/* Sets or replaces the outcome. The detail is made printable. */
void tool_conclude(struct tool_result *result, enum tool_status status, enum tool_reason reason,
                   const char *format, ...) PRINTF_LIKE(4, 5);

/* Or NULL. */
struct tool_value *tool_find_value(const struct tool_result *result, const char *name);

/* Keeps the first `length` bytes of `value`. Values of one name, as of several ports, are joined.
 */
void tool_keep(struct tool_result *result, const char *name, const char *value, size_t length);
