/* What a fleet is made of, how noisy it is, and which faults to plant in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

enum {
    RAILS = 8,
    NODES_MAX = 65000, /* a rail is one /16 */
    PLANTS_MAX = 32,
    ANYWHERE = -1,
};

enum effect {
    EFFECT_DEAD, /* the port stays active and drops everything */
    EFFECT_CORRUPT,
    EFFECT_SLOW,
    EFFECT_LOSS,
    EFFECT_LATENCY,
    EFFECT_LEAF_OUT, /* the only one of a switch, and not of a card */
};

enum occasion {
    OCCASION_ALWAYS,
    OCCASION_SENDING,
    OCCASION_RECEIVING,
    OCCASION_FULL_LOAD,
    OCCASION_SOME_TRANSFERS, /* of those that are timed */
    OCCASION_SOME_CONNECTIONS,
    OCCASION_ONCE,
};

/* One kind of fault, and the parts that get it. Shares are in percent. */
struct plant {
    const char *name;
    enum effect effect;
    enum occasion occasion;
    double rate;   /* what is left of the bandwidth */
    double chance; /* that a transfer or a connection is hit */
    double loss;
    double times;                /* the usual latency */
    double at_s, for_s, every_s; /* of a leaf, from the fleet's first transfer */
    double count;
    bool count_is_share;
    int node, rail, group; /* narrow the choice; each counts from 0, or is ANYWHERE */
};

/* Who tells the leaves. */
enum leaves {
    LEAVES_REPORTED, /* each port, as by LLDP */
    LEAVES_GIVEN,    /* Slurm's topology too */
    LEAVES_HIDDEN,
};

struct scenario {
    int nodes;
    int seed;
    int group_nodes;    /* how many are under the same leaves */
    int rails_per_leaf; /* 1 for a leaf switch on each rail, RAILS for one that has them all */
    enum leaves leaves;
    bool shuffled;         /* the nodes' names say nothing of their leaves */
    double a100;           /* the share of nodes with 200G rails */
    double spread;         /* the deviation of what is taken off each figure */
    double collisions;     /* the share of crossing connections that is halved, in each direction */
    double dead_crossings; /* the share of crossing connections that carries nothing */
    double spine;          /* the ratio of a leaf's ports to its uplinks */
    double stall_s, stall_at_s, stall_every_s; /* of all traffic; a negative start is drawn */
    double memory_gbps;                        /* what a socket's memory gives; 0 for no limit */
    double uplink_gbps; /* what two rails of a guest share unseen; 0 for bare metal */
    double job;         /* the share of each port that somebody's job uses */
    struct plant plants[PLANTS_MAX];
    size_t plant_count;
};

/* A healthy and quiet fleet. */
struct scenario scenario_default(int nodes);

/* Applies one word, such as "spread=5" or "slow=1%,rate=70". docs/fleet.md lists them. */
int scenario_set(struct scenario *scenario, const char *word, struct error *err);
