/*
 * Reads what the system's ssh says about a login: how far it got, with which keys, and why it
 * ended.
 */
#pragma once

#include "transport/ssh/login.h"

enum ssh_stage {
    SSH_STARTING,
    SSH_CONNECTING,
    SSH_CONNECTED,
    SSH_GOT_BANNER,
    SSH_AUTHENTICATING,
    SSH_LOGGED_IN,
};

/* Zero it to start. */
struct ssh_log {
    enum ssh_stage stage;
    struct buffer line;
    struct buffer said;     /* the last lines that were not for debugging */
    struct strings offered; /* the keys */
    struct strings wanted;  /* ssh's words for those that it would have signed with */
    char *other_text;       /* what came in place of a banner */
    bool got_status, got_signal;
    bool waited_at_banner; /* for a fanout place, perhaps past the LoginGraceTime of sshd */
};

/* Passes on to the link all but ssh's debugging lines. */
void ssh_log_take(struct ssh_log *log, struct ssh_login *login, const char *bytes, size_t length);

/* ssh has ended. Returns true if the login is worth another try, and else sees to the link. */
bool ssh_log_conclude(struct ssh_log *log, struct ssh_login *login, int status);

/* Leaves it zeroed. */
void ssh_log_free(struct ssh_log *log);
