/* Every argument that a tool is ever given stands here, and each is a query. */
#include "agent/checks/tool_table.h"

#include "agent/checks/tool_output.h"

#define MFT "NVIDIA's MFT"
#define MFT_OR_MSTFLINT MFT " or mstflint"

const char tool_device[] = "DEVICE";

const struct tool tool_table[] = {
    {
        .name = "mst",
        .package = MFT,
        .scope = SCOPE_CARDS,
        .needs_root = true,
        .arguments = {"status", "-v"},
        .fields = {{"MST modules", .required = true}},
        .read_more = tool_read_mst,
    },
    {
        .name = "mlxconfig",
        .other_name = "mstconfig",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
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
        .arguments = {"-d", tool_device, "--query"},
        .fields = {{"Device Type:", "device_type", .required = true},
                   {"Part Number:", "part_number", .required = true},
                   {"PSID:", "psid", .required = true},
                   {"FW  ", "firmware", .first_word = true},
                   {"FW (Running)", "running_firmware", .first_word = true},
                   {"PXE ", "pxe", .first_word = true},
                   {"UEFI ", "uefi", .first_word = true}},
        .read_more = tool_read_firmware,
    },
    {
        .name = "flint",
        .other_name = "mstflint",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
        .reports_recovery = true,
        .arguments = {"-d", tool_device, "q"},
        .fields = {{"Image type:", "image_type", .required = true},
                   {"FW Version:", "firmware", .required = true},
                   {"FW Version(Running):", "running_firmware"},
                   {"FW Release Date:", "release_date"},
                   {"Product Version:", "product_version"}, /* Not every image has one. */
                   {"PSID:", "psid"},
                   {"Security Attributes:", "security"}},
        .read_more = tool_read_firmware,
    },
    {
        .name = "mlxfwreset",
        .other_name = "mstfwreset",
        .package = MFT_OR_MSTFLINT,
        .scope = SCOPE_FUNCTION,
        .needs_root = true,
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
        .optional = true,
        .partial_answers = true,
        .arguments = {"-d", tool_device, "-m", "-c"},
        .fields = {{"State ", .required = true}},
        .read_more = tool_read_link,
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
        .arguments = {"-s"},
        .read_more = tool_read_ofed,
    },
};

const size_t tool_table_count = COUNT_OF(tool_table);
