#include "protocol/tools.h"

const char *const tool_status_names[] = {"pass", "fail", "missing", "skipped", NULL};

const char *const tool_reason_names[] = {
    [TOOL_NO_REASON] = "",
    [TOOL_RESET_PENDING] = "reset-pending",
    [TOOL_ERROR] = "error",
    [TOOL_TIMEOUT] = "timeout",
    [TOOL_BAD_OUTPUT] = "bad-output",
    [TOOL_FLASH_RECOVERY] = "flash-recovery",
    [TOOL_NO_RDMA_DEVICE] = "no-rdma-device",
    [TOOL_NOT_INSTALLED] = "not-installed",
    [TOOL_NO_CARD] = "no-card",
    [TOOL_VIRTUAL_FUNCTION] = "virtual-function",
    [TOOL_MANAGEMENT] = "management",
    [TOOL_UNSUPPORTED] = "unsupported",
    [TOOL_NEEDS_ROOT] = "needs-root",
    [TOOL_LOCKDOWN] = "lockdown",
    [TOOL_BUSY] = "busy",
    [TOOL_NOT_RUN] = "not-run",
    [TOOL_LIMITED] = "limited",
    NULL,
};

static const struct field request_fields[] = {FIELD(struct tools_request, no_sudo)};
const struct schema tools_request_schema = SCHEMA(struct tools_request, request_fields);

static const struct field value_fields[] = {
    NAME_FIELD(struct tool_value, name),
    NAME_FIELD(struct tool_value, value),
};
const struct schema tool_value_schema = SCHEMA(struct tool_value, value_fields);

static const struct field result_fields[] = {
    NAME_FIELD(struct tool_result, name),
    FIELD(struct tool_result, device),
    ENUM_FIELD(struct tool_result, status, tool_status_names),
    NAME_FIELD(struct tool_result, detail),
    ENUM_FIELD(struct tool_result, reason, tool_reason_names),
    FIELD(struct tool_result, hca),
    FIELD(struct tool_result, program),
    LIST_FIELD(struct tool_result, values, value_count, tool_value_schema),
};
const struct schema tool_result_schema = SCHEMA(struct tool_result, result_fields);

static const struct field results_fields[] = {
    LIST_FIELD(struct tool_results, tools, tool_count, tool_result_schema),
};
const struct schema tool_results_schema = SCHEMA(struct tool_results, results_fields);

const char *tool_result_value(const struct tool_result *result, const char *name)
{
    for (size_t i = 0; i < result->value_count; i++)
        if (text_equal(result->values[i].name, name))
            return result->values[i].value;
    return NULL;
}
