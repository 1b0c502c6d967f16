/* The commands, one file each, and what they share. */
#pragma once

#include "cli/options.h"
#include "model/roster.h"

enum exit_status {
    EXIT_PASS = 0,
    EXIT_FAIL = 1,
    EXIT_USAGE = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_SIGNAL = 128, /* plus its number */
};

struct invocation {
    struct options options; /* from `config`, then `arguments` */
    struct given config;
    struct given arguments;
    const char *operand; /* the first of `arguments`, or NULL */
    bool colour;
};

/* Each returns the exit status, having said on standard error what went wrong. */
int command_run(struct invocation *call);
int command_rerun(struct invocation *call);
int command_report(struct invocation *call);
int command_status(struct invocation *call);
int command_close(struct invocation *call);
int command_history(struct invocation *call);
int command_diff(struct invocation *call);
int command_exclude(struct invocation *call);
int command_inventory(struct invocation *call);
int command_cleanup(struct invocation *call);
int command_prune(struct invocation *call);

/* Prints the error, and returns `status`. */
int command_fail(enum exit_status status, const struct error *err);

/* Fills `call->options` anew: from `first`, which may be NULL, then from the call's own sources. */
int command_apply_sources(struct invocation *call, const struct given *first, struct error *err);

/* The same, and then reads the baseline that they name. */
int command_settle_options(struct invocation *call, const struct given *first, struct error *err);

/* Whether the call itself has the option, and does not just inherit it. */
bool command_gives(const struct invocation *call, const char *option);

int command_open_db(const struct options *options, enum db_mode mode, struct db **out,
                    struct error *err);

/* Opens the database and finds the campaign that the operand names. Returns an exit status. */
int command_open_campaign(const struct invocation *call, struct db **db, int *campaign);

/* The path of a file that was installed with railcheck, such as "share/railcheck/shapes". */
int command_installed_path(const char *relative, char **out, struct error *err);

/* gather.c: the nodes that the inventory and the options name. With --launch there may be none. */
int command_gather_nodes(const struct invocation *call, struct roster *out, struct error *err);

/* output.c: refuses what cannot be written, before a campaign starts; then writes it all. */
int command_check_outputs(const struct options *options, struct error *err);
int command_write_reports(struct db *db, int campaign, const struct options *options,
                          struct error *err);

/* shape.c: once the nodes' shapes are known, sets the options that the user has left open. */
int command_apply_shape(struct options *options, const struct roster *roster, struct error *err);

/* Takes from a campaign's stored options those that came from its shape. */
int command_forget_shape(struct strings *stored, struct error *err);

/* Runs a campaign, prints its report, and returns the exit status. `parent` may be UNKNOWN. */
int command_conduct(struct options *options, struct roster *roster, int parent);
