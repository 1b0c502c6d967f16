#include "model/open_finding.h"

const char *const part_role_names[] = {"node", "slot", "card", "fleet", NULL};
const char *const part_state_names[] = {"open", "met", "gone", "repeated", "closed", NULL};

static const struct field part_fields[] = {
    FIELD(struct open_part, id),
    ENUM_FIELD(struct open_part, role, part_role_names),
    ENUM_FIELD(struct open_part, state, part_state_names),
    FIELD(struct open_part, node),
    FIELD(struct open_part, hca),
    FIELD(struct open_part, rail),
    FIELD(struct open_part, guid),
    FIELD(struct open_part, pci),
    FIELD(struct open_part, port),
    FIELD(struct open_part, address),
    FIELD(struct open_part, ports),
    FIELD(struct open_part, excluded),
    FIELD(struct open_part, seen_node),
    FIELD(struct open_part, seen_hca),
};
const struct schema part_schema = SCHEMA(struct open_part, part_fields);

static const struct field finding_fields[] = {
    FIELD(struct open_finding, id),
    FIELD(struct open_finding, serial),
    FIELD(struct open_finding, campaign),
    FIELD(struct open_finding, origin),
    ENUM_FIELD(struct open_finding, severity, severity_names),
    ENUM_FIELD(struct open_finding, kind, finding_kind_names),
    ENUM_FIELD(struct open_finding, node_status, node_status_names),
    FIELD(struct open_finding, node),
    FIELD(struct open_finding, hca),
    FIELD(struct open_finding, peer),
    FIELD(struct open_finding, message),
    ENUM_FIELD(struct open_finding, check, check_names),
    FIELD(struct open_finding, tests),
    FIELD(struct open_finding, gate_gbps),
    FIELD(struct open_finding, limit_us),
    FIELD(struct open_finding, load),
    FIELD(struct open_finding, soak),
    FIELD(struct open_finding, same_partner),
    FIELD(struct open_finding, connections),
    FIELD(struct open_finding, terms),
    FIELD(struct open_finding, compared),
    LIST_FIELD(struct open_finding, parts, part_count, part_schema),
};
const struct schema open_finding_schema = SCHEMA(struct open_finding, finding_fields);

static const struct field findings_fields[] = {
    LIST_FIELD(struct open_findings, items, count, open_finding_schema),
};
const struct schema open_findings_schema = SCHEMA(struct open_findings, findings_fields);

bool open_finding_is_absence(const struct open_finding *finding)
{
    return finding_kind_rows[finding->kind].topic == TOPIC_ABSENCE;
}

bool open_finding_is_of_facts(const struct open_finding *finding)
{
    return !check_needs_partner(finding->check) && !open_finding_is_absence(finding);
}
