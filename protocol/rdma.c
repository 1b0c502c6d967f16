#include "protocol/rdma.h"

const char *const rdma_test_names[] = {"read-cold", "read", "write", "latency", NULL};
const char *const symptom_names[] = {"",        "unsupported", "setup",   "limited", "connect",
                                     "stalled", "completion",  "corrupt", NULL};
const char *const registration_names[] = {"", "dma-buf", "peermem", NULL};

static const struct field port_fields[] = {
    NAME_FIELD(struct rdma_port, hca),  FIELD(struct rdma_port, port),
    FIELD(struct rdma_port, gid_index), FIELD(struct rdma_port, gid),
    FIELD(struct rdma_port, roce_v2),   FIELD(struct rdma_port, cm_address),
    FIELD(struct rdma_port, numa),      FIELD(struct rdma_port, gpu),
    FIELD(struct rdma_port, gpu_turn),  FIELD(struct rdma_port, tos),
};
static const struct schema port_schema = SCHEMA(struct rdma_port, port_fields);

static const struct field qp_fields[] = {FIELD(struct rdma_qp, number)};
static const struct schema qp_schema = SCHEMA(struct rdma_qp, qp_fields);

static const struct field pkey_fields[] = {FIELD(struct rdma_pkey, key)};
static const struct schema pkey_schema = SCHEMA(struct rdma_pkey, pkey_fields);

static const struct field endpoint_fields[] = {
    FIELD(struct rdma_endpoint, lid),
    FIELD(struct rdma_endpoint, gid),
    FIELD(struct rdma_endpoint, needs_grh),
    FIELD(struct rdma_endpoint, mtu_bytes),
    FIELD(struct rdma_endpoint, psn),
    LIST_FIELD(struct rdma_endpoint, qps, qp_count, qp_schema),
    LIST_FIELD(struct rdma_endpoint, pkeys, pkey_count, pkey_schema),
    FIELD(struct rdma_endpoint, address),
    FIELD(struct rdma_endpoint, rkey),
    FIELD(struct rdma_endpoint, size_bytes),
    FIELD(struct rdma_endpoint, max_message_bytes),
    FIELD(struct rdma_endpoint, max_reads),
    FIELD(struct rdma_endpoint, cm_port),
};
const struct schema rdma_endpoint_schema = SCHEMA(struct rdma_endpoint, endpoint_fields);

static const struct field open_fields[] = {
    FIELD(struct rdma_open, side),   FIELD(struct rdma_open, size_bytes),
    FIELD(struct rdma_open, qps),    FIELD(struct rdma_open, sl),
    FIELD(struct rdma_open, pkey),   LIST_FIELD(struct rdma_open, ports, port_count, port_schema),
    FIELD(struct rdma_open, on_gpu), FIELD(struct rdma_open, reach),
};
const struct schema rdma_open_schema = SCHEMA(struct rdma_open, open_fields);

static const struct field step_rail_fields[] = {
    FIELD(struct rdma_step_rail, active),
    OBJECT_FIELD(struct rdma_step_rail, peer, rdma_endpoint_schema),
    FIELD(struct rdma_step_rail, pattern),
    FIELD(struct rdma_step_rail, bytes),
};
const struct schema rdma_step_rail_schema = SCHEMA(struct rdma_step_rail, step_rail_fields);

static const struct field step_fields[] = {
    FIELD(struct rdma_step, side),
    ENUM_FIELD(struct rdma_step, test, rdma_test_names),
    FIELD(struct rdma_step, duration_ms),
    FIELD(struct rdma_step, stall_ms),
    LIST_FIELD(struct rdma_step, rails, rail_count, rdma_step_rail_schema),
    FIELD(struct rdma_step, confirm),
    FIELD(struct rdma_step, count),
    FIELD(struct rdma_step, once),
    FIELD(struct rdma_step, until_steady),
    FIELD(struct rdma_step, both_ways),
};
const struct schema rdma_step_schema = SCHEMA(struct rdma_step, step_fields);

static const struct field outcome_fields[] = {
    ENUM_FIELD(struct rdma_outcome, symptom, symptom_names),
    FIELD(struct rdma_outcome, detail),
    FIELD(struct rdma_outcome, events),
    OBJECT_FIELD(struct rdma_outcome, endpoint, rdma_endpoint_schema),
    GBPS_FIELD(struct rdma_outcome, port_gbps),
    GBPS_FIELD(struct rdma_outcome, gbps),
    FIELD(struct rdma_outcome, bytes),
    FIELD(struct rdma_outcome, moved_bytes),
    FIELD(struct rdma_outcome, elapsed_ms),
    FIELD(struct rdma_outcome, stalled_ms),
    ENUM_FIELD(struct rdma_outcome, registration, registration_names),
    FIELD(struct rdma_outcome, gpu),
    FIELD(struct rdma_outcome, round_trips),
    FIELD(struct rdma_outcome, median_us),
    FIELD(struct rdma_outcome, p99_us),
    OBJECT_FIELD(struct rdma_outcome, counters, counters_schema),
};
const struct schema rdma_outcome_schema = SCHEMA(struct rdma_outcome, outcome_fields);

static const struct field outcomes_fields[] = {
    LIST_FIELD(struct rdma_outcomes, rails, rail_count, rdma_outcome_schema),
};
const struct schema rdma_outcomes_schema = SCHEMA(struct rdma_outcomes, outcomes_fields);
