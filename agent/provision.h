/* Answers the requests of protocol/provision.h. */
#pragma once

#include "protocol/provision.h"

int provision_set_up(const struct node_setup *setup, struct error *err);

/* Only `tag` and `no_sudo` count. The caller frees `out` by its schema. */
int provision_tear_down(const struct node_setup *setup, struct node_teardown *out,
                        struct error *err);
