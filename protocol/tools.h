/* What the OFED tools of a node said. This is the JSON of `railcheck-agent tools`. */
#pragma once

#include "common/schema.h"

#define TOOL_MLXLINK "mlxlink"

enum tool_status {
    TOOL_PASS,
    TOOL_FAIL,
    TOOL_MISSING,
    TOOL_SKIPPED,
};

enum tool_reason {
    TOOL_NO_REASON,
    /* pass */
    TOOL_RESET_PENDING, /* newer firmware is on the card and waits for a reset */
    /* fail */
    TOOL_ERROR,
    TOOL_TIMEOUT,
    TOOL_BAD_OUTPUT,
    TOOL_FLASH_RECOVERY,
    TOOL_NO_RDMA_DEVICE,
    /* missing, or skipped if the tool is optional */
    TOOL_NOT_INSTALLED,
    /* skipped, because the tool does not apply */
    TOOL_NO_CARD,
    TOOL_VIRTUAL_FUNCTION,
    TOOL_MANAGEMENT,
    TOOL_UNSUPPORTED,
    /* skipped, though the tool applies */
    TOOL_NEEDS_ROOT,
    TOOL_LOCKDOWN,
    TOOL_BUSY,
    TOOL_NOT_RUN,
    TOOL_LIMITED, /* by a resource limit of the login, which the detail names */
    TOOL_REASON_COUNT
};

struct tools_request {
    bool no_sudo;
};

struct tool_value {
    char *name; /* "part_number", "psid", "firmware", "pending_firmware" */
    char *value;
};

struct tool_result {
    char *name;   /* as in NVIDIA's MFT, also where mstflint's equal ran */
    char *device; /* what the tool was given: a PCI address or an HCA; NULL for the whole node */
    enum tool_status status;
    char *detail; /* one printable line */
    enum tool_reason reason;
    char *hca;     /* that of `device`, where it has one */
    char *program; /* its path */
    struct tool_value *values;
    size_t value_count;
};

struct tool_results {
    struct tool_result *tools; /* at least one for each tool */
    size_t tool_count;
};

/* The value of that name, or NULL. */
const char *tool_result_value(const struct tool_result *result, const char *name);

extern const char *const tool_status_names[];
extern const char *const tool_reason_names[];

extern const struct schema tools_request_schema, tool_value_schema, tool_result_schema,
    tool_results_schema;
