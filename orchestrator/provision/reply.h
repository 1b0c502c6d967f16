/* The checking of what a provider replies. */
#pragma once

#include "model/roster.h"

/* The "id" of a node or a VNIC, if that is fit to be one, or NULL. */
const char *reply_id(const json_t *entry);

/* A provider's name for a VNIC or a lease, if the value is fit to be one, or NULL. */
const char *reply_name(const json_t *value);

/* Fills in the node from its entry of "nodes", or gives it a `provision_error`. */
void reply_fill_node(const json_t *entry, struct roster_node *node);

/* The caller frees `out` by its schema. On failure it holds nothing. */
int reply_read_vnic(const json_t *reply, struct vnic *out, struct error *err);
