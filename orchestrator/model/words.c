#include "model/words.h"

#include <stddef.h>

const char *const campaign_status_names[] = {"incomplete", "pass", "fail", NULL};
const char *const node_status_names[] = {"untested", "good", "unreachable", "suspect", "bad", NULL};
const char *const hca_status_names[] = {"untested", "unused", "excluded", "good",
                                        "suspect",  "bad",    NULL};
const char *const pair_status_names[] = {"unfinished", "pass", "degraded", "fail", "skipped", NULL};
const char *const measurement_status_names[] = {"skipped", "pass", "fail", NULL};
const char *const severity_names[] = {"warning", "fault", NULL};
const char *const cause_names[] = {
    "",          "pcie",   "cable",   "bond",     "driver",    "subnet-manager",
    "gid-index", "naming", "mtu",     "firewall", "gpudirect", "memlock",
    "limit",     "loss",   "latency", "memory",   NULL};
const char *const finding_kind_names[] = {FINDING_KINDS(TABLE_NAME) NULL};
const struct finding_kind_row finding_kind_rows[] = {FINDING_KINDS(TABLE_ROW)};

enum node_status finding_node_status(enum finding_kind kind, enum severity severity, enum harm harm)
{
    const struct finding_kind_row *row = &finding_kind_rows[kind];

    if (severity == SEVERITY_WARNING)
        return row->as_warning;
    if (row->as_fault != NODE_BAD || harm == HARM_CERTAIN)
        return row->as_fault;
    return harm == HARM_POSSIBLE ? NODE_SUSPECT : NODE_UNTESTED;
}
