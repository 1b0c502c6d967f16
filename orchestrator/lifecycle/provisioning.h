/* A campaign's dealings with its provider, in the order in which they come. */
#pragma once

#include "db/writer.h"
#include "options/table.h"
#include "provision/provision.h"

/* The caller sets the first three, and `claims` to -1. */
struct provisioning {
    struct options *options;
    struct db *db;
    int parent; /* or UNKNOWN */
    int claims;
    struct ledger ledger;      /* without a tag if there is nothing to provision or keep */
    struct provider *provider; /* or NULL */
};

/*
 * Chooses the provider, and marks the nodes that it is to resolve. It calls and
 * stores nothing, so a failure is bad usage.
 */
int provisioning_choose(struct provisioning *p, struct roster *roster, struct error *err);

/* Makes `provider` from the ledger's name for it. */
int provisioning_find_provider(struct provisioning *p, struct error *err);

/* Has --via slurm use the job that is the lease. */
void provisioning_use_lease(struct options *options, const char *lease);

/* Changes nothing outside the roster. It fails if the options leave no node. */
int provisioning_resolve(struct provisioning *p, struct roster *roster, struct error *err);

/* Once the campaign has its number: stores the ledger, and keeps cleanups away until the end. */
int provisioning_begin(struct provisioning *p, int campaign, struct error *err);

int provisioning_launch(struct provisioning *p, struct roster *roster, struct error *err);

/* Attaches the VNICs, and says in each node what its agent is to set up. */
int provisioning_equip(struct provisioning *p, struct roster *roster, struct error *err);

/* The stop signal, if one has come since the provider was chosen, or 0. */
int provisioning_signal(struct provisioning *p);

/* Undoes all, unless it is to be kept. Adds to `left` a line for each thing that would not go. */
void provisioning_end(struct provisioning *p, struct strings *left);

/* Leaves the database open. */
void provisioning_free(struct provisioning *p);

/* Finds the agents to upload, and makes sure of the files that so many logins take. */
int provisioning_prepare_logins(struct transport_options *login, size_t nodes, struct error *err);
