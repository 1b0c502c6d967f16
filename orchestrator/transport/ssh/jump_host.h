/*
 * One login to a jump host, shared by all the links that go through it. That login is a link
 * itself, whose ssh is a master and starts no agent. In a chain it goes through the host before.
 */
#pragma once

#include "transport/ssh/login.h"
#include "transport/ssh/master.h"

enum jump_host_state {
    JUMP_HOST_OPENING,
    JUMP_HOST_OPEN,
    JUMP_HOST_FAILED, /* and not tried again: repeated failures get an address banned */
    JUMP_HOST_GONE,
};

struct jump_host {
    LIST_ENTRY(jump_host) entry;
    enum jump_host_state state;
    char *chain;      /* as ProxyJump writes it */
    char *before;     /* all but its last host, or NULL */
    const char *name; /* its last host */
    int depth;        /* 1 where nodes use it, 2 for the host before, and so on */
    char *socket;     /* of the master */
    struct ssh_login *login;
    LIST_HEAD(, ssh_login) users;
    int user_count;
    struct limiter opened;
    struct refusals refusals;
    char *cause, *advice;
};

/* For a login whose settings name a jump host. Ends in next(login) or in link_fail. */
void jump_host_join(struct ssh_login *login, link_step_fn *next);

/* Accepts any login. */
void jump_host_leave(struct ssh_login *login);

/* For a jump host's own login: takes the master that the user has open to that host, if any. */
bool jump_host_borrow_master(struct ssh_login *login);

/* Ends, from the loop, a link to whose node the jump host would open no connection. */
void jump_host_fail_refused(struct ssh_login *login);

/* Whether the link goes through a jump host that has ended, though that may not be reported yet. */
bool jump_host_is_lost(const struct ssh_login *login);

/* When no node's link is left. */
void jump_hosts_close(struct ssh_client *client);
void jump_hosts_free(struct ssh_client *client);
