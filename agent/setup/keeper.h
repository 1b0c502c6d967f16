/*
 * The keeper is the only part of the agent that runs as root: the same program, started again,
 * through `sudo -n` where need be. It makes a VNIC's changes, and takes them back when its input
 * closes, which the end of the agent brings about whatever its cause.
 */
#pragma once

#include "agent/setup/change.h"

enum keeper_task {
    KEEPER_HOLD,   /* make the changes, until released */
    KEEPER_LEAVE,  /* make them for good */
    KEEPER_REVERT, /* take back those that the campaign left */
};

struct keeper_order {
    enum keeper_task task;
    char *tag;
    struct changes changes;
};

/* The keeper's last line is one of these. */
#define KEEPER_DONE "railcheck-keeper: done"
#define KEEPER_FAILED "railcheck-keeper: failed: "

/* Has a keeper carry out the order, within VNIC_KEEPER_MS. Only one may be held at a time. */
int keeper_ask(const struct keeper_order *order, struct error *err);

/* Lets a keeper that holds changes go, and waits a moment for its end. For any thread. */
void keeper_release(void);

/* The keeper's side: reads an order on standard input, and answers on standard output. */
int keeper_serve(void);

extern const struct schema keeper_order_schema;
