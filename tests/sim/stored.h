/* A simulated campaign in a real database. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "db/amend.h"
#include "db/writer.h"
#include "tests/sim/sim.h"

static inline void stored_require(int status, const struct error *err)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", err->text);
        abort();
    }
}

static inline void stored_take(void *writer, const struct actions *actions)
{
    struct error err;

    stored_require(writer_store(writer, actions->records, actions->record_count, &err), &err);
}

/* Runs the campaign, and returns its number. `parent` may be UNKNOWN. */
static inline int stored_run(struct db *db, struct sim *sim, int parent)
{
    struct campaign_start start = {parent, NULL, &sim->roster, &(struct strings){0}};
    struct writer *writer;
    struct error err;
    int campaign;

    stored_require(writer_create(db, &start, &writer, &err), &err);
    campaign = writer_campaign(writer);
    sim->on_records = stored_take;
    sim->user = writer;
    sim_run(sim);
    writer_destroy(writer);
    stored_require(
        amend_conclude(db, campaign, sim->outcome, sim->settings.fail_on, &sim->status, &err),
        &err);
    return campaign;
}
