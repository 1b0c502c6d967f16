#include "tests/fleet/mlx5.h"

#define WORDS_PER_BYTE (1.021 / 4) /* with the headers */
#define TIMEOUT_SHARE 0.01         /* of the losses, which no later packet brings to light */
#define CNPS_PER_MARK 0.1
#define RETRIES 7

/* In natural order. */
static const struct row {
    const char *name;
    enum counter_set least_set;
    enum count count;
    double factor;
    int per_given_up; /* more, for each transfer that exceeded its retries */
} rows[] = {
    {"VL15_dropped", COUNTERS_ALL},
    {"aer_dev_correctable", COUNTERS_USUAL},
    {"aer_dev_fatal", COUNTERS_USUAL},
    {"aer_dev_nonfatal", COUNTERS_USUAL},
    {"carrier_down_count", COUNTERS_USUAL},
    {"duplicate_request", COUNTERS_USUAL},
    {"excessive_buffer_overrun_errors", COUNTERS_USUAL},
    {"implied_nak_seq_err", COUNTERS_USUAL},
    {"link_downed", COUNTERS_USUAL},
    {"link_error_recovery", COUNTERS_USUAL},
    {"local_ack_timeout_err", COUNTERS_USUAL, COUNT_LOST_SENDING, TIMEOUT_SHARE, RETRIES},
    {"local_link_integrity_errors", COUNTERS_USUAL},
    {"multicast_rcv_packets", COUNTERS_ALL},
    {"multicast_xmit_packets", COUNTERS_ALL},
    {"np_cnp_sent", COUNTERS_USUAL, COUNT_MARKED_RECEIVING, CNPS_PER_MARK},
    {"np_ecn_marked_roce_packets", COUNTERS_USUAL, COUNT_MARKED_RECEIVING, 1},
    {"out_of_buffer", COUNTERS_USUAL},
    {"out_of_sequence", COUNTERS_USUAL, COUNT_LOST_RECEIVING, 1},
    {"packet_seq_err", COUNTERS_USUAL, COUNT_LOST_SENDING, 1 - TIMEOUT_SHARE},
    {"port_rcv_constraint_errors", COUNTERS_USUAL},
    {"port_rcv_data", COUNTERS_OF_TRAFFIC, COUNT_RECEIVED_BYTES, WORDS_PER_BYTE},
    {"port_rcv_errors", COUNTERS_USUAL},
    {"port_rcv_packets", COUNTERS_USUAL, COUNT_RECEIVED_BYTES, 1.0 / PACKET_BYTES},
    {"port_rcv_remote_physical_errors", COUNTERS_USUAL},
    {"port_rcv_switch_relay_errors", COUNTERS_USUAL},
    {"port_xmit_constraint_errors", COUNTERS_USUAL},
    {"port_xmit_data", COUNTERS_OF_TRAFFIC, COUNT_SENT_BYTES, WORDS_PER_BYTE},
    {"port_xmit_discards", COUNTERS_USUAL},
    {"port_xmit_packets", COUNTERS_USUAL, COUNT_SENT_BYTES, 1.0 / PACKET_BYTES},
    {"port_xmit_wait", COUNTERS_USUAL},
    {"req_cqe_error", COUNTERS_USUAL, COUNT_GIVEN_UP, 1},
    {"req_cqe_flush_error", COUNTERS_USUAL},
    {"req_remote_access_errors", COUNTERS_USUAL},
    {"req_remote_invalid_request", COUNTERS_USUAL},
    {"req_rnr_retries_exceeded", COUNTERS_ALL},
    {"req_transport_retries_exceeded", COUNTERS_ALL, COUNT_GIVEN_UP, 1},
    {"resp_cqe_error", COUNTERS_USUAL},
    {"resp_cqe_flush_error", COUNTERS_USUAL},
    {"resp_local_length_error", COUNTERS_USUAL},
    {"resp_remote_access_errors", COUNTERS_USUAL},
    {"rnr_nak_retry_err", COUNTERS_USUAL},
    {"roce_adp_retrans", COUNTERS_USUAL, COUNT_LOST_SENDING, TIMEOUT_SHARE},
    {"roce_adp_retrans_to", COUNTERS_USUAL},
    {"roce_slow_restart", COUNTERS_ALL},
    {"roce_slow_restart_cnps", COUNTERS_ALL},
    {"roce_slow_restart_trans", COUNTERS_ALL},
    {"rp_cnp_handled", COUNTERS_USUAL, COUNT_MARKED_SENDING, CNPS_PER_MARK},
    {"rp_cnp_ignored", COUNTERS_USUAL},
    {"rx_atomic_requests", COUNTERS_ALL},
    {"rx_crc_errors", COUNTERS_USUAL},
    {"rx_crc_errors_phy", COUNTERS_USUAL},
    {"rx_dct_connect", COUNTERS_ALL},
    {"rx_icrc_encapsulated", COUNTERS_ALL},
    {"rx_pause_ctrl_phy", COUNTERS_USUAL},
    {"rx_read_requests", COUNTERS_USUAL, COUNT_READS_SERVED, 1},
    {"rx_symbol_err_phy", COUNTERS_USUAL},
    {"rx_write_requests", COUNTERS_USUAL, COUNT_WRITES_SERVED, 1},
    {"symbol_error", COUNTERS_USUAL},
    {"tx_pause_ctrl_phy", COUNTERS_USUAL},
    {"unicast_rcv_packets", COUNTERS_ALL, COUNT_RECEIVED_BYTES, 1.0 / PACKET_BYTES},
    {"unicast_xmit_packets", COUNTERS_ALL, COUNT_SENT_BYTES, 1.0 / PACKET_BYTES},
};

static int64_t value_of(const struct row *row, const double counts[COUNT_KINDS])
{
    return (int64_t)(counts[row->count] * row->factor + counts[COUNT_GIVEN_UP] * row->per_given_up);
}

void mlx5_read(const double counts[COUNT_KINDS], const double *since, enum counter_set set,
               struct counters *out)
{
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->least_set <= set && (!since || row->least_set == COUNTERS_OF_TRAFFIC ||
                                      value_of(row, since) != value_of(row, counts)))
            *APPEND(out->items, out->count) =
                (struct counter){xstrdup(row->name), value_of(row, counts)};
}
