#include "tests/unit/tools/tool_bench.h"
#include "common/json_print.h"

#include <stdlib.h>

struct node_facts node;
struct tool_results results;

static const char *const healthy[][2] = {
    {"mst", MST_HEAD "ConnectX7(rev:0)     NA    0c:00.0   mlx5_10     net-ib0      0\n"},
    {"mlxconfig", "\nDevice #1:\n----------\n\n"
                  "Device type:        ConnectX7           \n"
                  "Name:               MCX75310AAS-NEA_Ax  \n"
                  "Device:             0000:0c:00.0        \n\n"
                  "Configurations:                          Next Boot\n"
                  "        LINK_TYPE_P1                     IB(1)          \n"},
    {"mlxfwmanager", "Querying Mellanox devices firmware ...\n\nDevice #1:\n----------\n\n"
                     "  Device Type:      ConnectX7\n"
                     "  Part Number:      N/A\n"
                     "  PSID:             MT_0000000838\n"
                     "  Versions:         Current        Available     \n"
                     "     FW             28.39.1002     N/A           \n"
                     "     UEFI           14.32.0012     N/A           \n\n"
                     "  Status:           No matching image found\n"},
    {"flint", "Image type:            FS4\n"
              "FW Version:            28.39.1002\n"
              "Description:           UID                GuidsNumber\n"
              "PSID:                  MT_0000000838\n"
              "Security Attributes:   secure-fw"},
    {"mlxfwreset", "\nReset-levels:\n"
                   "3: Driver restart and PCI reset          -Supported     (default)\n"
                   "4: Warm Reboot                           -Supported     \n\n"
                   "Reset-sync (relevant only for reset-level 3):\n"
                   "0: Tool is the owner                     -Not supported \n"},
    {"ibstatus", "Infiniband device 'mlx5_10' port 1 status:\n"
                 "\tstate:\t\t 4: ACTIVE\n\tphys state:\t 5: LinkUp\n"
                 "\trate:\t\t 400 Gb/sec (4X NDR)\n\tlink_layer:\t InfiniBand\n"},
    {"ibv_devinfo",
     "hca_id:\tmlx5_10\n\ttransport:\t\t\tInfiniBand (0)\n\tfw_ver:\t\t\t\t28.39.1002\n"
     "\t\tport:\t1\n\t\t\tstate:\t\t\tPORT_ACTIVE (4)\n"
     "\t\tport:\t2\n\t\t\tstate:\t\t\tPORT_DOWN (1)\n"},
    {"ofed_info", "MLNX_OFED_LINUX-23.10-0.5.5.0:"},
};

int tool_bench_teardown(void **state)
{
    schema_free(&node_facts_schema, &node);
    schema_free(&tool_results_schema, &results);
    return stand_in_teardown(state);
}

struct hca_facts *add_hca(const char *name, const char *pci)
{
    struct hca_facts *hca = APPEND(node.hcas, node.hca_count);

    schema_init(&hca_facts_schema, hca);
    hca->name = xstrdup(name);
    hca->pci = xstrdup(pci);
    hca->pci_vendor = pci ? PCI_VENDOR_MELLANOX : UNKNOWN;
    return hca;
}

struct bare_card_facts *add_bare_card(const char *pci)
{
    struct bare_card_facts *card = APPEND(node.bare_cards, node.bare_card_count);

    card->pci = xstrdup(pci);
    return card;
}

void install_healthy_tools(void)
{
    for (size_t i = 0; i < COUNT_OF(healthy); i++)
        stand_in_prints(healthy[i][0], healthy[i][1]);
}

/* The results pass through their JSON, as they do on their way from a node. */
void run_tools(int limit_ms)
{
    struct error err;
    json_t *json;

    schema_free(&tool_results_schema, &results);
    tools_run(&node, &(struct root_access){0}, limit_ms, &results);
    json = schema_encode(&tool_results_schema, &results);
    schema_free(&tool_results_schema, &results);
    assert_int_equal(schema_decode(&tool_results_schema, json, &results, &err), 0);
    json_decref(json);
}

const struct tool_result *expect(const char *tool, const char *device, enum tool_status status,
                                 enum tool_reason reason)
{
    const struct tool_result *found = NULL;
    size_t count = 0;

    for (size_t i = 0; i < results.tool_count; i++) {
        const struct tool_result *result = &results.tools[i];

        if (!text_equal(result->name, tool) || !text_equal(result->device, device))
            continue;
        if (result->status != status || result->reason != reason)
            fail_msg("%s: %s (%s): %s", tool, tool_status_names[result->status],
                     tool_reason_names[result->reason], result->detail);
        found = result;
        count++;
    }
    if (count != 1) {
        fail_msg("%zu results of %s for %s", count, tool, device ? device : "the node");
        abort();
    }
    return found;
}

void assert_values(const struct tool_result *result, const char *expected)
{
    struct buffer joined = {0};

    for (size_t i = 0; i < result->value_count; i++)
        buffer_printf(&joined, "%s%s=%s", i ? "; " : "", result->values[i].name,
                      result->values[i].value);
    assert_string_equal(buffer_text(&joined), expected);
    buffer_free(&joined);
}
