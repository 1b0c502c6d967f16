/* What mlxlink says of a link's signal. It foretells trouble, so it warns and convicts nothing. */
#pragma once

#include "campaign/preflight/preflight.h"

void optics_judge(struct preflight *p, size_t node);

/* All that mlxlink shows to be wrong with an active link. */
struct strings *optics_troubles(struct arena *arena, const struct fleet_node *node,
                                const struct fleet_port *port);

/* mlxlink's figures on one line, or NULL. */
const char *optics_summary(struct arena *arena, const struct fleet_node *node,
                           const struct fleet_port *port);
