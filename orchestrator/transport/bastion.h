/*
 * One login to a jump host, shared by all the links that go through it. That login is a link
 * itself, whose ssh is a master and starts no agent. In a chain it goes through the host before.
 */
#pragma once

#include "transport/link.h"
#include "transport/refusals.h"

enum bastion_state {
    BASTION_OPENING,
    BASTION_OPEN,
    BASTION_FAILED, /* and not tried again: repeated failures get an address banned */
    BASTION_GONE,
};

struct bastion {
    LIST_ENTRY(bastion) entry;
    enum bastion_state state;
    char *chain;      /* as ProxyJump writes it */
    const char *name; /* its last host */
    int depth;        /* 1 where nodes use it, 2 for the host before, and so on */
    char *socket;     /* of the master */
    struct link *login;
    LIST_HEAD(, link) users;
    int user_count;
    struct gate opened;
    struct refusals refusals;
    char *cause, *advice;
};

/* For a link whose settings name a jump host. Ends in link_choose_carrier or link_fail. */
void bastion_join(struct link *link);

/* Accepts any link. */
void bastion_leave(struct link *link);

/* For a bastion's own login: takes the master that the user has open to that host, if any. */
bool bastion_borrow_master(struct link *login);

/* Ends, from the loop, a link to whose node the bastion would open no connection. */
void bastion_fail_refused(struct link *link);

/* Whether the link goes through a bastion that has ended, though that may not be reported yet. */
bool bastion_is_lost(const struct link *link);

/* When no node's link is left. */
void bastions_close(struct transport *transport);
void bastions_free(struct transport *transport);
