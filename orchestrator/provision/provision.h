/* Launching, attaching and undoing. Each thing is in the stored ledger before it is asked for. */
#pragma once

#include "db/ledger.h"
#include "provision/provider.h"

/* Adds `count` nodes to the roster. The lease is the ledger's last holding. */
int provision_launch(struct provider *provider, struct db *db, struct ledger *ledger, int count,
                     struct roster *roster, struct error *err);

/*
 * Gives each node that is to be visited a VNIC in `setup`, or a `provision_error`. It
 * fails, having asked for nothing, if the ledger cannot be stored.
 */
int provision_attach(struct provider *provider, struct db *db, struct ledger *ledger,
                     const char *subnet, const struct settings *settings, struct roster *roster,
                     struct error *err);

/*
 * Learns by `list` what came of the calls whose replies were lost. It changes only
 * `ledger`. If it fails, each holding that is still in doubt has the error too.
 */
int provision_look(struct provider *provider, struct ledger *ledger, struct error *err);

/* Detaches and releases what is held. What will not go stays held, and has an error. */
void provision_undo(struct provider *provider, struct ledger *ledger);
