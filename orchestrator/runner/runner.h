/* Runs a campaign on one libuv loop: carries out its actions, feeds back events, stores them. */
#pragma once

#include "db/writer.h"
#include "model/settings.h"
#include "transport/transport.h"

struct runner;

struct run_outcome {
    struct campaign_end end;
    int signal; /* that ended it, or 0 */
};

/* Contacts nothing and stores nothing, so a failure is bad usage. The arguments must outlive it. */
int runner_create(const struct settings *settings, const struct transport_options *login,
                  const struct roster *roster, struct runner **out, struct error *err);

/*
 * Runs the campaign to its end, to --deadline, or to a stop signal, and then takes the agents
 * down. It fails only when results could not be stored; `out` is set either way.
 */
int runner_run(struct runner *runner, struct writer *writer, struct run_outcome *out,
               struct error *err);

/* Accepts NULL. */
void runner_destroy(struct runner *runner);
