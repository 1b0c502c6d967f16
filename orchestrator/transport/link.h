/* A link as access methods and carriers see it: its deadline, its place in the fanout, its end. */
#pragma once

#include "protocol/frames.h"
#include "transport/bootstrap.h"
#include "transport/deadline.h"
#include "transport/limiter.h"
#include "transport/options.h"
#include "transport/stream.h"

struct link;
struct transport;

/* A way to reach nodes, with a folder of its own. `start` and one of the file counts are needed. */
struct access_method {
    /* Starts a login, from the loop. It goes on with link_use_carrier, or ends in link_fail. */
    void (*start)(struct link *link);
    const char *program; /* that must be in PATH */
    enum connection_kind connection;
    size_t files_per_link;
    size_t (*least_files)(const struct transport_options *options, size_t nodes);
    size_t link_size; /* of a struct of its own that begins with a struct link */
    int (*create)(struct transport *transport, struct error *err);
    void (*destroy)(struct transport *transport); /* if `method_state` is still set */
    void (*on_link_end)(struct link *link);
    /* The link's jump host, if that has ended and is the true cause of a failure. */
    const char *(*lost_jump_host)(const struct link *link);
};

/*
 * Runs the bootstrap command on a node and carries its three streams. No operation reports to the
 * link before it returns.
 */
struct carrier_ops {
    size_t size;  /* of its state, which `start` gets zeroed */
    size_t files; /* that it holds open */
    void (*start)(void *carrier, struct link *link);
    void (*write)(void *carrier, const char *bytes, size_t length, enum bytes_lifetime lifetime);
    void (*end_input)(void *carrier);
    void (*stop)(void *carrier); /* Never waits. The carrier reports no more. */
    void (*free)(void *carrier); /* in a later turn of the loop; may be NULL */
};

struct transport {
    uv_loop_t *loop;
    const struct transport_options *options;
    void *method_state;
    int connect_timeout_ms;
    struct payload payload;
    struct limiter logins;
    size_t file_limit, files_left; /* the latter for carriers */
    size_t node_links, most_node_links;
};

enum link_state {
    LINK_LOGGING_IN,
    LINK_READY,
    LINK_CLOSING,
    LINK_ENDED,
};

enum framing {
    FRAMING_UNKNOWN, /* until a frame or the greeting has come */
    FRAMING_ON,
    FRAMING_OFF,
};

typedef void link_step_fn(void *argument);

struct link {
    struct transport *transport;
    struct link_callbacks callbacks;
    void *user;
    enum link_state state;

    char *id; /* of its node, or NULL */
    char *host;
    char *login_user; /* NULL leaves it to ssh_config */
    int port;         /* likewise, with 0 */
    bool is_node, launched;
    const char *effective_user; /* as whom it logs in; NULL where it is no login */
    char address[256];

    const struct carrier_ops *ops;
    struct carrier *carrier;
    struct bootstrap bootstrap;
    enum framing framing;
    struct frame_reader frames;

    struct deadline deadline, step_timer;
    int open_handles;
    link_step_fn *step;
    void *step_argument;
    struct place place;
    unsigned retries, boot_retries;
    int64_t boot_waited_ms;
    enum failure phase_failure;
    char *phase;
    char *cause, *advice;
};

enum {
    FILES_KEPT_BACK = 96, /* for the database, the loop, `ssh -G` and the start of a process */
    FILES_NAME_SHARE = 16 /* One in so many is for the lookup of names. */
};

/* A limit on open files under which carriers can hold `count`. */
size_t link_file_limit_for(size_t count);

/* Whether open files have run out in spite of the sharing: a parent may have left us many. */
bool link_files_are_out(void);

/* Refuses what ssh, or a ProxyCommand's shell, could take for more than a name. */
int link_check_target(const char *host, const char *user, int port, struct error *err);

/* As link_open, for a link that is no node's: no option fills in its target. */
struct link *link_create(struct transport *transport, const struct link_target *target,
                         const struct link_callbacks *callbacks, void *user);

/* Calls `step` from the loop, unless the link ends first. Replaces the step before. */
void link_later(struct link *link, int64_t delay_ms, link_step_fn *step, void *argument);

/* As link_later, after a pause that grows with each retry. */
void link_retry(struct link *link, link_step_fn *step, void *argument);

/* As link_later, once the link has a place at `limiter`. Its deadline is paused until then. */
void link_wait(struct link *link, struct limiter *limiter, link_step_fn *step, void *argument);

/* Gives up the place, or the wait for one. */
void link_leave(struct link *link);

/* Gives up the place after this time, unless another step comes first. */
void link_leave_after(struct link *link, int64_t delay_ms);

void link_start_deadline(struct link *link, int64_t delay_ms);

/* Says what a timeout from now on would mean: the words follow "timed out while". */
void link_set_phase(struct link *link, enum failure kind, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* For a link that has a carrier. */
void link_send(struct link *link, const char *bytes, size_t length, enum bytes_lifetime lifetime);
void link_end_input(struct link *link);

/* Any of the following may stop the carrier before it returns. */

/*
 * Ends the link, unless its node may still be booting: then the carrier starts afresh later. One
 * that is closing ends without a failure.
 */
void link_fail(struct link *link, enum failure kind, const char *format, ...) PRINTF_LIKE(3, 4);
void link_fail_with(struct link *link, const char *cause, const char *advice);
void link_finish(struct link *link);

void link_use_carrier(struct link *link, const struct carrier_ops *ops);

/* Stops the carrier, and starts it afresh once logins may go on. */
void link_start_over(struct link *link);

void link_take_output(struct link *link, const char *bytes, size_t length);
void link_take_log(struct link *link, const char *bytes, size_t length);

/* Logs words that are not the node's, during the login. */
void link_log_own(struct link *link, const char *bytes, size_t length);

/* The command has ended, by the signal so named ("KILL") or else with `status`. */
void link_take_exit(struct link *link, int status, const char *signal_name);

void link_set_ready(struct link *link);
