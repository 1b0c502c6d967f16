/* A link as its parts see it: the state they share, and what a carrier does and reports. */
#pragma once

#include <stdint.h>

#include "transport/bootstrap.h"
#include "transport/gate.h"
#include "transport/identity.h"
#include "transport/keyring.h"
#include "transport/known_hosts.h"
#include "transport/open_files.h"
#include "transport/settings.h"
#include "transport/ssh_config.h"
#include "transport/transport.h"
#include "transport/trouble.h"

/*
 * A way to run the bootstrap command on a node and to carry its three streams. No operation reports
 * to the link before it returns.
 */
struct carrier_ops {
    void *(*start)(struct link *link);
    void (*write)(void *carrier, const char *bytes, size_t length);
    void (*end_input)(void *carrier);
    /* Never waits. The carrier reports no more, and frees itself in a later turn of the loop. */
    void (*stop)(void *carrier);
    size_t files; /* that one holds open */
};

extern const struct carrier_ops carrier_libssh2;
extern const struct carrier_ops carrier_ssh;
extern const struct carrier_ops carrier_slurm;
extern const struct carrier_ops carrier_kubectl;

struct transport {
    uv_loop_t *loop;
    const struct transport_options *options;
    int connect_timeout_ms;
    struct payload payload;
    struct slurm_step *slurm_step; /* that links may still join, or NULL */
    char *ssh_path;                /* NULL where there is no ssh */
    struct gate logins, name_queries, config_queries;
    struct ssh_config ssh_config;
    LIST_HEAD(, lookup) lookups;
    struct known_hosts known_hosts;
    struct identities identities;
    struct strings ssh_agents_seen; /* the sockets of those that have answered */
    bool ssh_agent_hangs;
    struct keeper folder; /* for sockets; made when one is needed */
    struct keyring keyring;
    LIST_HEAD(, bastion) bastions;
    struct open_files files;
    size_t node_links, most_node_links;
};

enum link_state {
    LINK_LOGGING_IN,
    LINK_READY,
    LINK_CLOSING,
    LINK_ENDED,
};

typedef void link_step_fn(void *argument);

struct link {
    struct transport *transport;
    struct link_callbacks callbacks;
    void *user;
    enum link_state state;

    char *host;
    char *login_user; /* from the target or the options; NULL leaves it to ssh_config */
    int port;         /* likewise, with 0 */
    char *jump;       /* likewise */
    struct lookup *lookup;
    LIST_ENTRY(link) lookup_entry;
    const struct settings *settings;
    const char *hostname; /* `host` after ssh_config */
    char address[256];

    struct bastion *serves;  /* whose login this is; NULL for a node */
    struct bastion *bastion; /* through which it goes, or NULL */
    LIST_ENTRY(link) bastion_entry;
    int keyring_keys;     /* how many the keyring held when ssh was last given it, else 0 */
    bool keyring_refused; /* ssh got nowhere with those */

    const struct carrier_ops *ops;
    size_t files; /* the carrier's share */
    void *carrier;
    struct bootstrap bootstrap;

    uv_timer_t deadline, step_timer;
    int open_handles;
    int64_t left_ms; /* of the deadline, while it stands still */
    link_step_fn *step;
    void *step_argument;
    struct ticket ticket;
    unsigned retries;
    enum trouble phase_trouble;
    char *phase;
    char *cause, *advice;
};

/* As link_open, for a link that is no node's: no option fills in its target. */
struct link *link_create(struct transport *transport, const struct link_target *target,
                         const struct link_callbacks *callbacks, void *user);

/* Calls `step` from the loop, unless the link ends first. Replaces the step before; NULL cancels.
 */
void link_later(struct link *link, int64_t delay_ms, link_step_fn *step, void *argument);

/* As link_later, after a pause that grows with each retry. */
void link_retry(struct link *link, link_step_fn *step, void *argument);

/* As link_later, once the link has a place at `gate`. Its deadline stands still until then. */
void link_wait(struct link *link, struct gate *gate, link_step_fn *step, void *argument);

/* Gives up the place, or the wait for one. */
void link_leave(struct link *link);

void link_start_deadline(struct link *link, int64_t delay_ms);
int64_t link_time_left_ms(const struct link *link);

/* Says what a timeout from now on would mean: the words follow "timed out while". */
void link_set_phase(struct link *link, enum trouble trouble, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Any of the following may stop the carrier before it returns. */

/* Ends the link. One that is closing ends without a failure. */
void link_fail(struct link *link, enum trouble trouble, const char *format, ...) PRINTF_LIKE(3, 4);
void link_fail_with(struct link *link, const char *cause, const char *advice);
void link_fail_for_files(struct link *link);

void link_stop_carrier(struct link *link);
void link_use_carrier(struct link *link, const struct carrier_ops *ops);

/* A link_step_fn, for a link that has its settings, and its bastion if it needs one. */
void link_choose_carrier(void *argument);

/* Stops the carrier, and starts it afresh once logins may go on. */
void link_start_over(struct link *link);

/* libssh2 lacks something: goes on with the system's ssh where that is allowed, else fails. */
void link_fall_back(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);

void link_take_output(struct link *link, const char *bytes, size_t length);
void link_take_log(struct link *link, const char *bytes, size_t length);

/* For the bootstrap: the right greeting has come. */
void link_greeted(struct link *link);

/* For the lookup, from link_later: `settings` are set, and finding them took this long. */
void link_start_carrier(struct link *link, int64_t spent_ms);
