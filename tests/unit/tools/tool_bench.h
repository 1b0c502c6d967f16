/* A node made of facts, and healthy tools whose output follows mstflint's and rdma-core's source.
 */
#pragma once

#include "agent/tools/tools.h"
#include "tests/unit/os/stand_in.h"

#define TOOL_TEST(test) cmocka_unit_test_setup_teardown(test, stand_in_setup, tool_bench_teardown)

#define MST_HEAD                                                                                   \
    "MST modules:\n------------\n    MST PCI module is not loaded\n"                               \
    "    MST PCI configuration module is not loaded\nPCI devices:\n------------\n"                 \
    "DEVICE_TYPE          MST   PCI       RDMA        NET          NUMA\n"

extern struct node_facts node;
extern struct tool_results results;

int tool_bench_teardown(void **state);

/* One of NVIDIA's; without `pci`, Soft-RoCE. The pointer lasts until the next is added. */
struct hca_facts *add_hca(const char *name, const char *pci);
struct bare_card_facts *add_bare_card(const char *pci);

void install_healthy_tools(void);
void run_tools(int limit_ms);

/* Fails unless there is exactly one such result, with this status and reason. */
const struct tool_result *expect(const char *tool, const char *device, enum tool_status status,
                                 enum tool_reason reason);

/* `expected` is "name=value", joined by "; ". */
void assert_values(const struct tool_result *result, const char *expected);
