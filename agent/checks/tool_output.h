/* Turns what a tool did into its result. */
#pragma once

#include "agent/checks/process.h"
#include "agent/checks/tool_table.h"

void tool_judge(const struct tool *tool, const struct node_facts *facts,
                const struct process_result *run, struct tool_result *result);

/* Sets or replaces the outcome. The detail is made printable. */
void tool_conclude(struct tool_result *result, enum tool_status status, enum tool_reason reason,
                   const char *format, ...) PRINTF_LIKE(4, 5);

/* Keeps the first `length` bytes of `value`. Values of one name, as of several ports, are joined.
 */
void tool_keep(struct tool_result *result, const char *name, const char *value, size_t length);

/* The `read_more` of the table's rows. */
void tool_read_firmware(const struct node_facts *facts, const char *output,
                        struct tool_result *result);
void tool_read_mst(const struct node_facts *facts, const char *output, struct tool_result *result);
void tool_read_ofed(const struct node_facts *facts, const char *output, struct tool_result *result);
void tool_read_link(const struct node_facts *facts, const char *output, struct tool_result *result);
