/* What a campaign is asked to do. */
#pragma once

#include "common/schema.h"
#include "model/words.h"

/* The length of each timed transfer without --duration. */
enum {
    RDMA_DURATION_MS = 2000,
    TCP_DURATION_MS = 10000,
};

enum rail_select {
    SELECT_FIRST,
    SELECT_LAST,
};

/* Which failures a spare rail may make up for, under --rails N. */
enum retry_on {
    RETRY_ON_ANY,
    RETRY_ON_DEAD,
};

enum pairing {
    PAIRING_ADJACENT,
    PAIRING_RANDOM,
    PAIRING_ACROSS,
    PAIRING_WITHIN,
    PAIRING_ALL,
};

enum memory {
    MEMORY_HOST,
    MEMORY_GPU,
    MEMORY_GPU_HOST, /* on a GPU at node a, in host memory at node b */
};

/* What each node must have. 0 and NULL ask for nothing. */
struct expectation {
    int rails;
    double rate_gbps;
    char *firmware;
    char *ofed;
    int mtu;
    int64_t memlock_bytes; /* INT64_MAX for no limit */
    char *kernel;
    int gpus;
    struct strings tools;
    struct strings tool_words; /* "flint:psid": what some of them must say, in lower case */
};

/* What every good node of an earlier report had. */
struct baseline {
    int campaign;
    struct baseline_rail {
        double link_gbps;
        int mtu;          /* of its interface; these three are 0 where not known */
        int prefix_bits;  /* of that interface's first address */
        double pcie_gbps; /* of the narrowest link on its way to the host */
    } * rails;            /* the fastest link first */
    size_t rail_count;
    struct strings firmware; /* any one of these will do */
    struct strings ofed;
    struct strings tools;     /* that passed */
    struct baseline_network { /* 0 where not known */
        int mtu;
        int prefix_bits;
    } primary;                     /* the interface of the default route */
    int64_t memlock_bytes;         /* the least; 0 where not known */
    int gpus;                      /* the fewest */
    struct fleet_summary *summary; /* what history/ holds the figures against */
    struct strings figure_options; /* the names of the options that bear on them */
};

/* UNKNOWN and NAN stand for a default that depends on the hardware or the check. */
struct settings {
    unsigned checks;       /* a bit for each enum check of a plain list; 0 for the default set */
    unsigned added_checks; /* +NAME and -NAME, which change the default set */
    unsigned dropped_checks;
    struct strings hcas;
    struct strings excluded_hcas;
    int rails;
    enum rail_select select;
    int attempts;
    enum retry_on retry_on;
    double min_gbps;
    double min_share;
    double min_ratio;
    double warn_ratio;
    double max_latency_us;
    double tcp_min_gbps;
    int64_t size_bytes;
    int duration_ms;
    enum memory memory;
    int gid_index;
    int tos;
    int sl;
    int pkey;
    int qps;
    enum pairing pairing;
    int seed;
    int max_pairs;
    int timeout_ms;
    int max_crossing;          /* pairs across switch groups in one survey; 0 for no limit */
    struct expectation expect; /* wins over the baseline */
    struct baseline baseline;
    enum severity fail_on;
    bool test_excluded;
    bool passive;
    bool no_sudo;
    bool force;
    struct strings daemons; /* further processes that are no job, as shell patterns */
    int wait_ready_ms;      /* these three are off at 0 */
    int soak_ms;
    int deadline_ms;
    int64_t started_ms; /* when the command began, by clock_now_ms; the deadline counts from then */
};

/* Adds a value of --checks: "rdma,ping", or changes to the default set, "+tcp,-iperf3". */
int settings_add_checks(struct settings *settings, const char *list, struct error *err);

/* A bit for each check that --checks chooses, whatever --passive says. */
unsigned settings_chosen_checks(const struct settings *settings);

/* A bit for each of them that it names, and that so must run. */
static inline unsigned settings_named_checks(const struct settings *settings)
{
    return settings->checks | settings->added_checks;
}

/* Whether the check is to run, and whether it then must. */
static inline bool settings_want(const struct settings *settings, enum check check)
{
    if (settings->passive && check_needs_partner(check))
        return false;
    return settings_chosen_checks(settings) >> check & 1;
}

static inline bool settings_require(const struct settings *settings, enum check check)
{
    return settings_named_checks(settings) >> check & 1;
}

static inline size_t settings_most_pairs(const struct settings *settings)
{
    return settings->max_pairs > 0 ? (size_t)settings->max_pairs : SIZE_MAX;
}

/* Whether any of these checks, a bit for each, is to run. */
static inline bool settings_want_any(const struct settings *settings, unsigned checks)
{
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (checks >> check & 1 && settings_want(settings, check))
            return true;
    return false;
}

/* By --expect, or else by the baseline; 0 without either. */
static inline size_t settings_expected_rails(const struct settings *settings)
{
    return settings->expect.rails > 0 ? (size_t)settings->expect.rails
                                      : settings->baseline.rail_count;
}
