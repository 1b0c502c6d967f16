/* Ledgers, and what a rerun or a cleanup needs to know of the campaign that kept one. */
#pragma once

#include "db/db.h"
#include "model/ledger.h"
#include "model/roster.h"

/* Stores all of it. Until it is stored as `ended` with nothing left, a cleanup looks at it. */
int ledger_store(struct db *db, struct ledger *ledger, bool ended, struct error *err);

/* Stores one holding of a ledger that has been stored. */
int ledger_store_holding(struct db *db, const struct ledger *ledger, struct holding *holding,
                         struct error *err);

/* The caller frees `out` by its schema, also after a failure. */
int ledger_read(struct db *db, int campaign, struct ledger *out, struct error *err);

/* The caller frees `items`, as it does the strings and the roster below, also after a failure. */
struct campaign_list {
    struct campaign_number {
        int campaign;
    } * items;
    size_t count;
};

/* The campaigns that may have left something, latest first. */
int provision_unsettled(struct db *db, struct campaign_list *out, struct error *err);

/* The campaign and those of which it is a rerun, nearest first. */
int provision_lineage(struct db *db, int campaign, struct campaign_list *out, struct error *err);

/* Its options, as "name=value". */
int provision_options(struct db *db, int campaign, struct strings *out, struct error *err);

/* How its nodes were logged in to, and whether they were `provided` or `leased`. */
int provision_nodes(struct db *db, int campaign, struct roster *out, struct error *err);

/* The IDs of the nodes that it is known to have reached. */
int provision_reached(struct db *db, int campaign, struct strings *out, struct error *err);

/* The lease of its nodes, its own or an ancestor's; HOLDING_FOUND if they were not launched. */
int provision_lease(struct db *db, int campaign, struct holding *out, struct error *err);

/*
 * These keep a cleanup away from a campaign that is running. They are locks on a file beside the
 * database, so they end with the process, however it ends.
 */
enum ledger_lock {
    LEDGER_LOCK_OWN,    /* by the campaign itself, or by its cleanup */
    LEDGER_LOCK_SHARED, /* by a rerun, which uses what it kept */
};

/* 1 if it is ours, 0 if another process has it, or -1. `*fd` starts as -1; closing it ends all. */
int ledger_lock(struct db *db, int campaign, enum ledger_lock lock, int *fd, struct error *err);
