/* A secondary VNIC, from the provider's word to an interface that carries packets. */
#pragma once

#include "protocol/provision.h"

/*
 * Waits for the interface, makes what it lacks, and waits for its link. Adds a
 * line for each change to `made`. Unless the setup says to keep them, the changes end with the
 * agent. Where nothing is lacking, it takes no privilege.
 */
int vnic_configure(const struct node_setup *setup, struct strings *made, struct error *err);

/* Takes back what the setup's campaign left, if anything, and then says so in `reverted`. */
int vnic_revert(const struct node_setup *setup, struct strings *reverted, struct error *err);
