/* Every argument that a tool is ever given stands here, and each is a query. */
#include "agent/tools/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/discover/host.h"
#include "agent/discover/pci.h"

/* The lines of `mlxlink -m -c`: a label, padding, a colon, and a value that may be in colour. */
static const struct {
    const char *label, *name;
} link_values[] = {
    {"State", "state"},
    {"Speed", "speed"},
    {"FEC", "fec"},
    {"Status Opcode", "status_opcode"},
    {"Recommendation", "recommendation"},
    {"Time Since Last Clear [Min]", "counted_min"},
    {"Raw Physical BER", "raw_ber"},
    {"Effective Physical BER", "effective_ber"},
    {"Effective Physical Errors", "effective_errors"},
    {"Symbol BER", "symbol_ber"},
    {"Link Down Counter", "link_downs"},
    {"Cable Type", "cable_type"},
    {"Vendor Name", "cable_vendor"},
    {"Vendor Part Number", "cable_part_number"},
    {"Vendor Serial Number", "cable_serial"},
    {"Temperature [C]", "temperature_c"},
    {"Voltage [mV]", "voltage_mv"},
    {"Rx Power Current [dBm]", "rx_power_dbm"},
    {"Tx Power Current [dBm]", "tx_power_dbm"},
};

/* It colours its output also when that is a pipe. */
static char *without_colours(const char *output)
{
    struct buffer plain = {0};

    for (const char *at = output; *at;) {
        size_t length = strcspn(at, "\033");

        buffer_add(&plain, at, length);
        at += length;
        at += strspn(at, "\033");
        if (*at == '[') {
            at += 1 + strspn(at + 1, "0123456789;");
            at += *at == 'm';
        }
    }
    return buffer_take(&plain);
}

static void read_link_line(char *line, struct tool_result *result)
{
    char *value = line;
    const char *label = text_trim(strsep(&value, ":"));

    if (!value || !*(value = text_trim(value)) || text_starts_with(value, "N/A"))
        return;
    for (size_t i = 0; i < COUNT_OF(link_values); i++)
        if (text_equal(label, link_values[i].label) &&
            !tool_result_value(result, link_values[i].name))
            tool_keep(result, link_values[i].name, value, strlen(value));
}

static void read_link(const struct node_facts *facts, const char *output,
                      struct tool_result *result)
{
    char *plain = without_colours(output);

    (void)facts;
    for (char *rest = plain, *line; (line = strsep(&rest, "\n"));)
        read_link_line(line, result);
    free(plain);
}

/* An empty column leaves no trace, so the word after the address may be from NET or NUMA. */
static bool is_rdma_name(const char *word)
{
    return word[strspn(word, "-0123456789")] && !text_starts_with(word, "net-") &&
           !text_equal(word, "NA");
}

/* The table also has rows that rightly lack one: GPUs, virtual functions, half of a LAG. */
static bool should_have_rdma_device(const struct node_facts *facts, const char *pci)
{
    for (size_t i = 0; i < facts->bare_card_count; i++) {
        const struct bare_card_facts *card = &facts->bare_cards[i];

        if (text_equal(card->pci, pci))
            return !card->bonded && !card->virtual_function && !card->flash_recovery &&
                   !bare_card_is_lent(card);
    }
    return false;
}

static void read_mst_row(const struct node_facts *facts, const char *row,
                         struct tool_result *result, struct strings *lost)
{
    char address[32], next[64] = "";
    char *pci;

    if (sscanf(row, "%*s %*s %31s %63s", address, next) < 1)
        return;
    pci = xasprintf("%s%s", pci_address_is_valid(address) ? "" : "0000:", address);
    if (pci_address_is_valid(pci) && is_rdma_name(next))
        tool_keep(result, pci, next, strlen(next));
    else if (should_have_rdma_device(facts, pci))
        strings_add(lost, pci);
    free(pci);
}

/* Its table has the columns DEVICE_TYPE, MST, PCI, RDMA, NET, NUMA and, in later versions, more. */
static void read_mst(const struct node_facts *facts, const char *output, struct tool_result *result)
{
    char *rows = xstrdup(output), *rest = NULL;
    struct strings lost = {0};
    char *names;

    for (char *row = strtok_r(rows, "\n", &rest); row; row = strtok_r(NULL, "\n", &rest))
        read_mst_row(facts, row, result, &lost);
    names = strings_join(&lost, ", ");
    if (!strcasestr(output, "PCI devices") && !strcasestr(output, "MST devices"))
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no list of devices");
    else if (lost.count)
        tool_conclude(result, TOOL_FAIL, TOOL_NO_RDMA_DEVICE, "no RDMA device on %s", names);
    else if (strcasestr(output, "No devices were found"))
        tool_conclude(result, TOOL_SKIPPED, TOOL_UNSUPPORTED, "it supports none of the cards");
    else
        tool_conclude(result, TOOL_PASS, TOOL_NO_REASON, "functions with an RDMA device: %zu",
                      result->value_count);
    free(names);
    strings_free(&lost);
    free(rows);
}

static void rename_value(struct tool_value *value, const char *name)
{
    free(value->name);
    value->name = xstrdup(name);
}

/* The tools name the running version apart only when the flash holds another. */
static void read_firmware(const struct node_facts *facts, const char *output,
                          struct tool_result *result)
{
    struct tool_value *flashed = tool_find_value(result, "firmware");
    struct tool_value *running = tool_find_value(result, "running_firmware");

    (void)facts, (void)output;
    if (!flashed || !running || text_equal(flashed->value, running->value))
        return;
    rename_value(flashed, "pending_firmware");
    rename_value(running, "firmware");
    tool_conclude(result, TOOL_PASS, TOOL_RESET_PENDING,
                  "firmware %s waits for a reset; %s is running", flashed->value, running->value);
}

static void read_ofed(const struct node_facts *facts, const char *output,
                      struct tool_result *result)
{
    char *release = host_ofed_release(output);

    (void)facts;
    if (release)
        tool_keep(result, "ofed", release, strlen(release));
    else
        tool_conclude(result, TOOL_FAIL, TOOL_BAD_OUTPUT, "printed no OFED release");
    free(release);
}

#define MFT "NVIDIA's MFT"
#define MFT_OR_MSTFLINT MFT " or mstflint"

const char tool_device[] = "DEVICE";

const struct tool tool_table[] = {
    {
        .name = "mst",
        .package = MFT,
        .scope = SCOPE_CARDS,
        .needs_root = true,
        .stopping = STOP_GENTLY,
        .arguments = {"status", "-v"},
        .fields = {{"MST modules", .required = true}},
        .read_more = read_mst,
    },
    {
        .name = "mlxconfig",
        .other_name = "mstconfig",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .stopping = STOP_GENTLY,
        .arguments = {"-d", tool_device, "q"},
        .fields = {{"Device type:", "device_type", .required = true},
                   {"Configurations:", .required = true},
                   {"Name:", "part_number"},
                   {"LINK_TYPE_P1 ", "link_type_p1", .first_word = true},
                   {"LINK_TYPE_P2 ", "link_type_p2", .first_word = true}},
    },
    {
        .name = "mlxfwmanager",
        .other_name = "mstfwmanager",
        .package = MFT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .stopping = STOP_GENTLY,
        .empty_folder = true, /* It looks there for firmware images. */
        .arguments = {"-d", tool_device, "--query"},
        .fields = {{"Device Type:", "device_type", .required = true},
                   {"Part Number:", "part_number", .required = true},
                   {"PSID:", "psid", .required = true},
                   {"FW  ", "firmware", .first_word = true},
                   {"FW (Running)", "running_firmware", .first_word = true},
                   {"PXE ", "pxe", .first_word = true},
                   {"UEFI ", "uefi", .first_word = true}},
        .read_more = read_firmware,
    },
    {
        .name = "flint",
        .other_name = "mstflint",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .stopping = STOP_GENTLY,
        .reports_recovery = true,
        .arguments = {"-d", tool_device, "q"},
        .fields = {{"Image type:", "image_type", .required = true},
                   {"FW Version:", "firmware", .required = true},
                   {"FW Version(Running):", "running_firmware"},
                   {"FW Release Date:", "release_date"},
                   {"Product Version:", "product_version"}, /* Not every image has one. */
                   {"PSID:", "psid"},
                   {"Security Attributes:", "security"}},
        .read_more = read_firmware,
    },
    {
        .name = "mlxfwreset",
        .other_name = "mstfwreset",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .stopping =
            STOP_WITHOUT_SIGTERM, /* That makes it reset the card's multi-host sync state. */
        .arguments = {"-d", tool_device, "q"},
        .fields = {{"3: Driver restart and PCI reset", "pci_reset", .required = true},
                   {"0: Tool is the owner", "tool_owns_reset"}},
    },
    {
        .name = TOOL_MLXLINK,
        .other_name = "mstlink",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .stopping = STOP_GENTLY,
        .optional = true,
        .partial_answers = true,
        .arguments = {"-d", tool_device, "-m", "-c"},
        .fields = {{"State ", .required = true}},
        .read_more = read_link,
    },
    {
        .name = "ibstatus",
        .package = "infiniband-diags",
        .scope = SCOPE_HCA,
        .arguments = {tool_device},
        .fields = {{"Infiniband device", .required = true},
                   {"state:", "state", .required = true},
                   {"rate:", "rate"},
                   {"link_layer:", "link_layer"}},
    },
    {
        .name = "ibv_devinfo",
        .package = "ibverbs-utils or libibverbs-utils",
        .scope = SCOPE_HCA,
        .arguments = {"-d", tool_device},
        .fields = {{"hca_id:", .required = true},
                   {"transport:", "transport", .required = true, .first_word = true},
                   {"fw_ver:", "firmware"},
                   {"board_id:", "psid"},
                   {"state:", "state", .required = true, .first_word = true},
                   {"active_mtu:", "active_mtu", .first_word = true}},
    },
    {
        .name = "ofed_info",
        .package = "MLNX_OFED or DOCA-OFED",
        .scope = SCOPE_DRIVERS,
        .optional = true, /* DOCA has none from 4.0 on, nor has the kernel's own driver. */
        .arguments = {"-s"},
        .read_more = read_ofed,
    },
};

const size_t tool_table_count = COUNT_OF(tool_table);
