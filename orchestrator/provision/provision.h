/* What a campaign has its provider do. Each thing is in the stored ledger before it is asked for.
 */
#pragma once

#include "db/ledger.h"
#include "provision/provider.h"

/*
 * resolve.c: fills in the nodes that are marked `provided`, and puts a cluster's members in its
 * place. A node for which that fails gets a `provision_error`. Returns whether there was a cluster,
 * in which case the roster's pairs are void.
 */
bool provision_resolve(struct provider *provider, struct roster *roster);

/* launch.c: adds `count` nodes to the roster. The lease is the ledger's last holding. */
int provision_launch(struct provider *provider, struct db *db, struct ledger *ledger, int count,
                     struct roster *roster, struct error *err);

/*
 * attach.c: gives each node that is to be visited a VNIC in `setup`, or a `provision_error`. It
 * fails, having asked for nothing, if the ledger cannot be stored.
 */
int provision_attach(struct provider *provider, struct db *db, struct ledger *ledger,
                     const char *subnet, const struct settings *settings, struct roster *roster,
                     struct error *err);

/*
 * undo.c: learns by `list` what came of the calls whose replies were lost. It changes only
 * `ledger`. If it fails, each holding that is still in doubt has the error too.
 */
int provision_look(struct provider *provider, struct ledger *ledger, struct error *err);

/* Detaches and releases what is held. What will not go stays held, and has an error. */
void provision_undo(struct provider *provider, struct ledger *ledger);
