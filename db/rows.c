#include "db/rows.h"

#include <string.h>

static const struct field campaign_row_fields[] = {
    FIELD(struct campaign_row, id),
    FIELD(struct campaign_row, parent),
    FIELD(struct campaign_row, label),
    ENUM_FIELD(struct campaign_row, status, campaign_status_names),
    FIELD(struct campaign_row, rounds),
    FIELD(struct campaign_row, started),
    FIELD(struct campaign_row, finished),
    FIELD(struct campaign_row, seconds),
    FIELD(struct campaign_row, node_count),
    FIELD(struct campaign_row, faults),
    FIELD(struct campaign_row, warnings),
};
const struct schema campaign_row_schema = SCHEMA(struct campaign_row, campaign_row_fields);

static const struct field hca_row_fields[] = {
    FIELD(struct hca_row, name),          FIELD(struct hca_row, port),
    FIELD(struct hca_row, guid),          ENUM_FIELD(struct hca_row, status, hca_status_names),
    FIELD(struct hca_row, reason),        FIELD(struct hca_row, label),
    FIELD(struct hca_row, rail),          FIELD(struct hca_row, pci),
    FIELD(struct hca_row, firmware),      FIELD(struct hca_row, state),
    FIELD(struct hca_row, link_layer),    FIELD(struct hca_row, gbps),
    FIELD(struct hca_row, measured_gbps), FIELD(struct hca_row, median_gbps),
    FIELD(struct hca_row, ratio),         FIELD(struct hca_row, chosen),
    FIELD(struct hca_row, ceiling_gbps),  FIELD(struct hca_row, ceiling),
    FIELD(struct hca_row, floor_gbps),    FIELD(struct hca_row, reached_gbps),
    FIELD(struct hca_row, share),
};
const struct schema hca_row_schema = SCHEMA(struct hca_row, hca_row_fields);

static const struct field tool_row_fields[] = {
    FIELD(struct tool_row, name),   FIELD(struct tool_row, device), FIELD(struct tool_row, hca),
    FIELD(struct tool_row, status), FIELD(struct tool_row, reason), FIELD(struct tool_row, detail),
    FIELD(struct tool_row, said),
};
const struct schema tool_row_schema = SCHEMA(struct tool_row, tool_row_fields);

static const struct field node_row_fields[] = {
    FIELD(struct node_row, id),
    FIELD(struct node_row, address),
    ENUM_FIELD(struct node_row, status, node_status_names),
    FIELD(struct node_row, reason),
    FIELD(struct node_row, group),
    FIELD(struct node_row, kernel),
    FIELD(struct node_row, ofed),
    FIELD(struct node_row, name),
    FIELD(struct node_row, shape),
    FIELD(struct node_row, hostname),
    FIELD(struct node_row, product),
    FIELD(struct node_row, serial),
    FIELD(struct node_row, partner),
    LIST_FIELD(struct node_row, hcas, hca_count, hca_row_schema),
    LIST_FIELD(struct node_row, tools, tool_count, tool_row_schema),
};
const struct schema node_row_schema = SCHEMA(struct node_row, node_row_fields);

static const struct field attempt_row_fields[] = {
    FIELD(struct attempt_row, number),
    FIELD(struct attempt_row, rails),
    FIELD(struct attempt_row, excluded),
};
const struct schema attempt_row_schema = SCHEMA(struct attempt_row, attempt_row_fields);

static const struct field pair_row_fields[] = {
    FIELD(struct pair_row, pair),
    FIELD(struct pair_row, round),
    FIELD(struct pair_row, a),
    FIELD(struct pair_row, b),
    FIELD(struct pair_row, retest),
    FIELD(struct pair_row, alone),
    ENUM_FIELD(struct pair_row, status, pair_status_names),
    FIELD(struct pair_row, reason),
    LIST_FIELD(struct pair_row, attempts, attempt_count, attempt_row_schema),
};
const struct schema pair_row_schema = SCHEMA(struct pair_row, pair_row_fields);

static const struct field finding_row_fields[] = {
    ENUM_FIELD(struct finding_row, severity, severity_names),
    ENUM_FIELD(struct finding_row, kind, finding_kind_names),
    FIELD(struct finding_row, node),
    FIELD(struct finding_row, hca),
    FIELD(struct finding_row, peer),
    FIELD(struct finding_row, message),
    FIELD(struct finding_row, evidence),
    FIELD(struct finding_row, advice),
    FIELD(struct finding_row, pci),
    FIELD(struct finding_row, serial),
    FIELD(struct finding_row, node_serial),
    ENUM_FIELD(struct finding_row, cause, cause_names),
};
const struct schema finding_row_schema = SCHEMA(struct finding_row, finding_row_fields);

static const struct field exclusion_row_fields[] = {
    FIELD(struct exclusion_row, node),    FIELD(struct exclusion_row, hca),
    FIELD(struct exclusion_row, peer),    FIELD(struct exclusion_row, round),
    FIELD(struct exclusion_row, attempt), FIELD(struct exclusion_row, reason),
};
const struct schema exclusion_row_schema = SCHEMA(struct exclusion_row, exclusion_row_fields);

static const struct field summary_row_fields[] = {
    FIELD(struct summary_row, check),           FIELD(struct summary_row, rail),
    FIELD(struct summary_row, passed),          FIELD(struct summary_row, failed),
    FIELD(struct summary_row, least_gbps),      FIELD(struct summary_row, most_gbps),
    FIELD(struct summary_row, most_latency_us),
};
const struct schema summary_row_schema = SCHEMA(struct summary_row, summary_row_fields);

static const struct field card_row_fields[] = {
    FIELD(struct card_row, node),        FIELD(struct card_row, hca),
    FIELD(struct card_row, test),        FIELD(struct card_row, gbps),
    FIELD(struct card_row, median_gbps), FIELD(struct card_row, ratio),
};
const struct schema card_row_schema = SCHEMA(struct card_row, card_row_fields);

const char *const followup_outcome_names[] = {"not-retested", "still-bad", "new", "fixed", NULL};

static const struct field followup_row_fields[] = {
    ENUM_FIELD(struct followup_row, outcome, followup_outcome_names),
    ENUM_FIELD(struct followup_row, severity, severity_names),
    ENUM_FIELD(struct followup_row, kind, finding_kind_names),
    FIELD(struct followup_row, node),
    FIELD(struct followup_row, hca),
    FIELD(struct followup_row, message),
};
const struct schema followup_row_schema = SCHEMA(struct followup_row, followup_row_fields);

static const struct field obeyed_row_fields[] = {
    FIELD(struct obeyed_row, node),
    FIELD(struct obeyed_row, hca),
    FIELD(struct obeyed_row, reason),
    FIELD(struct obeyed_row, time),
};
const struct schema obeyed_row_schema = SCHEMA(struct obeyed_row, obeyed_row_fields);

static const struct field campaign_setup_fields[] = {
    FIELD(struct campaign_setup, version),
    FIELD(struct campaign_setup, options),
};
const struct schema campaign_setup_schema = SCHEMA(struct campaign_setup, campaign_setup_fields);

static const struct field campaign_rows_fields[] = {
    OBJECT_FIELD(struct campaign_rows, setup, campaign_setup_schema),
    OBJECT_FIELD(struct campaign_rows, campaign, campaign_row_schema),
    LIST_FIELD(struct campaign_rows, nodes, node_count, node_row_schema),
    LIST_FIELD(struct campaign_rows, pairs, pair_count, pair_row_schema),
    LIST_FIELD(struct campaign_rows, findings, finding_count, finding_row_schema),
    LIST_FIELD(struct campaign_rows, exclusions, exclusion_count, exclusion_row_schema),
    LIST_FIELD(struct campaign_rows, summary, summary_count, summary_row_schema),
    FIELD(struct campaign_rows, notes),
    LIST_FIELD(struct campaign_rows, slowest, slowest_count, card_row_schema),
    LIST_FIELD(struct campaign_rows, followups, followup_count, followup_row_schema),
    LIST_FIELD(struct campaign_rows, obeyed, obeyed_count, obeyed_row_schema),
};
const struct schema campaign_rows_schema = SCHEMA(struct campaign_rows, campaign_rows_fields);

static const struct field campaign_history_fields[] = {
    LIST_FIELD(struct campaign_history, items, count, campaign_row_schema),
};
const struct schema campaign_history_schema =
    SCHEMA(struct campaign_history, campaign_history_fields);

int rows_compare_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

const char *rows_model(const struct node_row *node)
{
    if (node->shape)
        return node->shape;
    return node->product ? node->product : "";
}
