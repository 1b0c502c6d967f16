/*
 * The real campaign core against a made-up fleet, on a virtual clock. A seed decides everything.
 * Rails are kept apart, as on a rail-optimised fabric, and run at 200 Gb/s.
 */
#pragma once

#include "campaign/campaign.h"

enum {
    SIM_RAILS_MAX = 16
};

enum fault {
    FAULT_NONE,
    FAULT_DEAD,
    FAULT_SLOW,
    FAULT_CORRUPT,
    FAULT_CANNOT_SEND,
    FAULT_RECEIVES_SLOWLY,
    FAULT_SOMEWHAT_SLOW, /* above the floor, under the ratio */
    FAULT_FLAKY,         /* dead for one job in three */
    FAULT_CORRUPT_ONCE,
    FAULT_IP_ONLY, /* its network carries ping, and no RDMA */
    FAULT_ABSENT,  /* and the node's later cards are renumbered */
};

struct fleet_spec {
    size_t nodes;
    size_t rails;
    size_t group_size; /* nodes on each leaf switch; 0 for all on one */
    bool groups_known;
    bool networks; /* it has interfaces, ping and iperf3 */
    double noise;  /* the share of measurements that fail at random */
    uint64_t seed;
    bool counts_waits;  /* its ports have port_xmit_wait */
    bool counts_losses; /* and packet_seq_err */
};

struct sim_hca {
    enum fault fault;
    unsigned path_to;  /* 1 + a node that it cannot reach; 0 for none */
    int link_downs;    /* added to its counter in each job */
    int64_t cut_at_ms; /* 0 for never */
    int cut_ms;        /* for which it then moves nothing */
    bool cut_drops_link;
    int64_t hot_after_ms;  /* of a soak, from which on it is slow for good; 0 for never */
    int64_t warm_after_ms; /* of a soak, from which on it is somewhat slow while soaked */
    int crowded_jobs;      /* in which others' traffic holds it back, in both directions */
    double job_gbps;       /* what other people's job sends and receives on it */
    int64_t xmit_waits;    /* that the job brings in one window */
    double line_gbps;      /* the most that it carries; 0 for that of a 200G link */
    double loaded_gbps;    /* the most with all rails loaded; 0 for no such limit */
    double latency_us;     /* of its connections; 0 for the usual */
    int64_t lost_packets;  /* in each of its jobs, which both ends count */

    /* What the campaign did with it. */
    enum hca_status status;
    int passes;
    int congested; /* measurements that were marked so */
    int failures;
    int first_failure_round;
    int named_round; /* after which a verdict first named it or its node */
};

struct sim_node {
    struct node_report report;
    struct sim_hca hcas[SIM_RAILS_MAX]; /* by true rail */
    uint8_t rail_of[SIM_RAILS_MAX];     /* by place among the cards that it reports */
    unsigned bottleneck;                /* rails that share a PCIe link made for one */
    double memory_gbps;                 /* for all rails, but for a small buffer; 0 for no limit */
    double uplink_gbps;                 /* for all rails; likewise */
    size_t fabric;                      /* nodes of different ones never meet on a rail */
    bool unreachable;
    int lost_in_job; /* it goes down during its n-th job; 0 for never */
    bool tcp_slow;
    enum outcome own_outcome; /* what it shows by itself in `own_check`, on every lane */
    enum check own_check;
    int own_until_job; /* it shows that in no job after its n-th; 0 for ever */
    bool drops_samples;
    int busy_from_job;   /* another's job runs there from its n-th on; 0 for never */
    int hangs_from_job;  /* its jobs run out of time from the n-th on; 0 for never */
    int hangs_until_job; /* 0 for ever */

    enum node_status status;
    size_t pair; /* 1 + the pair that it is in; 0 for none */
    int jobs;
    int probes;
    int loads;         /* jobs that sent traffic */
    int64_t soaked_ms; /* in those */
    bool lost;
};

struct sim_group {
    unsigned dead_switches; /* a bit for each rail */
    unsigned dead_uplinks;
    int64_t mended_at_ms; /* from which on its switches work again; 0 for never */
    size_t crossing_now;
    size_t crossings;
};

struct sim_pair {
    size_t nodes[2];
    int round;
    bool retest;
    enum pair_status status;
    struct strings attempts; /* "mlx5_0,mlx5_2 -mlx5_1" */
};

struct sim {
    struct fleet_spec spec;
    struct settings settings;
    struct roster roster;
    struct sim_node *nodes;
    struct sim_group *groups;
    size_t uplink_pairs; /* crossing pairs that a group carries at full speed; 0 for all */
    int64_t stop_at_ms;  /* 0 for never */
    bool stop_is_deadline;
    uint64_t random;
    /* Sees every step's records, as the database would. */
    void (*on_records)(void *user, const struct actions *actions);
    void *user;
    /*
     * Takes the place of physics.c. It is called when a job starts and after each of its steps, and
     * returns how long the next takes, or -1 once the job is over. `*progress` starts as NULL.
     */
    int64_t (*next_step)(struct sim *sim, const struct job *job, void **progress,
                         struct job_result *result);

    struct finding *findings;
    size_t finding_count;
    size_t standing_count; /* of `findings`, those that are no verdicts, which come first */
    struct sim_pair *pairs;
    size_t pair_count;
    struct strings notes;
    struct strings exclusions; /* "n1 mlx5_1" */
    struct campaign_end outcome;
    enum campaign_status status;
    bool ended;
    int rounds;
    int next_survey;
    size_t most_running;
    int64_t now_ms;
    int64_t core_ns; /* processor time spent in the campaign */
};

/* fleet.c. Nodes are n0, n1, ..., their HCAs mlx5_0, ..., and the settings railcheck's defaults. */
struct sim *sim_create(struct fleet_spec spec);
void sim_destroy(struct sim *sim);

/* Before the run. FAULT_ABSENT renames cards at once, so plant it before changing their facts. */
void sim_break(struct sim *sim, size_t node, size_t rail, enum fault fault);
void sim_break_node(struct sim *sim, size_t node, enum fault fault);
void sim_break_path(struct sim *sim, size_t a, size_t b, size_t rail);
/* Puts a card behind a PCIe link, which both ends can run at 16 GT/s and `max_width` lanes. */
void sim_add_pcie_link(struct sim *sim, size_t node, size_t place, const char *name, int width,
                       int max_width);
/* A standing exclusion; of the whole node where `rail` is NONE. */
void sim_exclude(struct sim *sim, size_t node, size_t rail);
/* Another's job runs on the node from the start. */
void sim_occupy(struct sim *sim, size_t node);
struct sim_group *sim_group_of(const struct sim *sim, size_t node);

/* physics.c: fills in a job's result, and returns how long it takes. */
int64_t sim_carry_out(struct sim *sim, const struct job *job, struct job_result *result);

/* What one transfer gives with these rails loaded; 0 for no traffic, and negative for wrong bytes.
 */
double sim_transfer(struct sim *sim, size_t from, size_t to, size_t rail, unsigned loaded);

/* others.c: other people's jobs, and the counters. Whether the job's look calls it off. */
bool sim_look(const struct sim *sim, const struct job *job, struct job_result *result);
void sim_add_reading(struct sim *sim, const struct job *job, size_t lane, int side, int64_t ms,
                     struct job_result *result);
void sim_add_counter(struct port_window *window, const char *name, int64_t before, int64_t after);
struct sim_hca *sim_hca_of(const struct sim *sim, const struct job *job, size_t lane, int side);

/* run.c: runs a campaign to its end, and aborts with the cause if an invariant does not hold. */
void sim_run(struct sim *sim);
void sim_require(const struct sim *sim, bool holds, const char *invariant);

/* ledger.c: takes in the records of one step. */
void sim_take_records(struct sim *sim, const struct actions *actions);
void sim_drop_findings(struct sim *sim, size_t from);

/* "fault no-traffic n3 mlx5_1; warning flaky n1+n2 mlx5_0". The caller frees it. */
char *sim_findings(const struct sim *sim);

/* score.c: the findings against what was planted. */
struct sim_score {
    size_t planted;      /* steady faults of HCAs and hosts */
    size_t missed;       /* of those, the ones without their right finding */
    size_t blamed;       /* good HCAs called bad, and good nodes called bad */
    size_t false_faults; /* fault findings of any kind that nothing planted accounts for */
    size_t ambiguous;
    size_t unsettled; /* nodes with nothing planted that are untested */
    int most_rounds;  /* after that of a fault's first symptom, until its verdict */
};

struct sim_score sim_score(const struct sim *sim);

/* Whether the switch that the node hangs on is dead on that rail, which hides its HCA. */
bool sim_is_cut_off(const struct sim *sim, size_t node, size_t rail);

/* plant.c: gives a share of the nodes one steady fault each, of every kind in turn. */
void sim_plant(struct sim *sim, double share);

/* 512 nodes with a dead switch, a dead uplink, a bad path, a lost node, and 5% of nodes bad. */
struct sim *sim_troubled_fleet(bool groups_known, double noise, uint64_t seed);

/* Runs every placement of one and two faults in a fleet of two rails, and counts the wrong ones. */
size_t sim_try_all_placements(size_t nodes, size_t *tried, size_t *ambiguous);
