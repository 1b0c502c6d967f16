/*
 * The root helper is the only part of the agent that runs as root: the same program, started again,
 * through `sudo -n` where need be. It makes a VNIC's changes, and takes them back when its input
 * closes, which the end of the agent brings about whatever its cause.
 *
 * So that they can be taken back whatever is killed when, it first writes them to a journal that is
 * named after the campaign's tag. That is under /run, and so lasts as long as they do.
 */
#pragma once

#include "agent/vnic/change.h"

enum root_helper_task {
    ROOT_HELPER_HOLD,   /* make the changes, until released */
    ROOT_HELPER_LEAVE,  /* make them for good */
    ROOT_HELPER_REVERT, /* take back those that the campaign left */
};

struct root_helper_order {
    enum root_helper_task task;
    char *tag;
    struct changes changes;
};

/* The helper's last line is one of these. */
#define ROOT_HELPER_DONE "railcheck-vnic: done"
#define ROOT_HELPER_FAILED "railcheck-vnic: failed: "

/* Has a helper carry out the order, within VNIC_HELPER_MS. Only one may hold changes at a time. */
int root_helper_ask(const struct root_helper_order *order, bool no_sudo, struct error *err);

/* Lets a helper that holds changes go, and waits a moment for its end. For any thread. */
void root_helper_release(void);

/* Whether the campaign of that tag has left changes on this node. */
bool root_helper_has_journal(const char *tag);

/* The helper's side: reads an order on standard input, and answers on standard output. */
int root_helper_serve(void);
