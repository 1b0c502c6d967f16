/* A port's GID table, and which of its entries a transfer should use. */
#pragma once

#include "agent/discover/discovery.h"

/* A port's GUID, GIDs, subnet, and the interfaces that its GID table names. */
void gids_read(const struct discovery *discovery, struct folder folder, bool iwarp,
               struct port_facts *port);
