/*
 * What a measurement between two cards of a cluster gives at a time. Times are in milliseconds from
 * any start, and never go back. Noise and faults only lower a figure.
 *
 * Begin all transfers that run together, then take the rate of each, and only then end them.
 */
#pragma once

#include "tests/fleet/model/cluster.h"

enum {
    RAMP_MS = 100,       /* in which a transfer's rate rises evenly */
    DEAD_PATH_MS = 4000, /* after which a card gives a silent peer up */
    PACKET_BYTES = 4096,
};

/* What a card has counted. */
enum count {
    COUNT_SENT_BYTES,
    COUNT_RECEIVED_BYTES,
    COUNT_READS_SERVED, /* requests, each of at most 1 MiB */
    COUNT_WRITES_SERVED,
    COUNT_LOST_SENDING, /* packets, wherever on the path they were lost */
    COUNT_LOST_RECEIVING,
    COUNT_MARKED_SENDING, /* packets that a switch marked as congested */
    COUNT_MARKED_RECEIVING,
    COUNT_GIVEN_UP, /* transfers that it asked for, and that exceeded their retries */
    COUNT_KINDS
};

/* How much a card was tested. A scorer needs this for faults that show only sometimes. */
struct card_record {
    int connections;
    int timed_transfers;
    int shown; /* the connections on which its fault hit a timed transfer, or broke any */
};

struct transfer {
    /* The caller fills these. */
    int source, sink; /* the cards that the data leaves and reaches */
    bool read;        /* the sink asks for the data */
    uint64_t connection;
    int64_t buffer_bytes;
    bool timed;         /* or else a short pass */
    double duration_ms; /* if nothing holds it up */
    double patience_ms; /* the agent's own limit on a silence */

    /* traffic_begin fills these. */
    bool dead, corrupt;
    double began_ms;
    double takes_ms;   /* until it ends or is given up */
    double stalled_ms; /* the part of that in which nothing moved */

    /* For traffic.c alone. */
    double share, loss;
    bool collides;
    double uplink_areas[2];
};

struct traffic *traffic_create(const struct cluster *cluster);
void traffic_destroy(struct traffic *traffic);

/* Opens a card's end of a new connection. The connection is the sum of both ends' numbers. */
uint32_t traffic_open(struct traffic *traffic, int card);

void traffic_begin(struct traffic *traffic, struct transfer *transfer, double now_ms);

/* The steady rate of a transfer that has begun, for the time in which it moved. */
double traffic_gbps(struct traffic *traffic, const struct transfer *transfer, double now_ms);

/* Counts `bytes` at both cards. */
void traffic_end(struct traffic *traffic, const struct transfer *transfer, double bytes,
                 double now_ms);

/* The mean of a rate that rises evenly for `ramp_ms`, over a time from its start, as a share. */
double traffic_ramp_share(double ramp_ms, double elapsed_ms);

/* The median round trip of a small read. */
double traffic_latency_us(struct traffic *traffic, int card, int peer);

/* Whether a few small packets of no connection get there, as those of ping. */
bool traffic_reaches(const struct traffic *traffic, int card, int peer, double now_ms);

/* With what the scenario's job has moved. */
void traffic_counts(const struct traffic *traffic, int card, double now_ms,
                    double counts[COUNT_KINDS]);

struct card_record traffic_record(const struct traffic *traffic, int card);
