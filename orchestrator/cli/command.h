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
    const char *operand; /* or NULL */
    bool colour;
};

/* Each returns the exit status, having said on standard error what went wrong. */
int command_run(struct invocation *call);
int command_rerun(struct invocation *call);
int command_report(struct invocation *call);
int command_history(struct invocation *call);

/* Prints the error, and returns `status`. */
int command_fail(enum exit_status status, const struct error *err);

/* Fills `call->options` anew: from `first`, which may be NULL, then from the call's own sources. */
int command_settle_options(struct invocation *call, const struct given *first, struct error *err);

int command_open_db(const struct options *options, enum db_mode mode, struct db **out,
                    struct error *err);

/* Opens the database and finds the campaign that the operand names. Returns an exit status. */
int command_open_campaign(const struct invocation *call, struct db **db, int *campaign);

/* Runs a campaign, prints its report, and returns the exit status. `parent` may be UNKNOWN. */
int command_conduct(struct options *options, struct roster *roster, int parent);
