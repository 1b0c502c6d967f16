/* What the facts of the nodes tell of their health, before any traffic. */
#pragma once

#include "campaign/state.h"

/* unready.c: ports that --wait-ready waited for in vain, or that 802.1X has not let in. It comes
 * before links_judge, which would take them for bad cards. */
void unready_judge(struct campaign *c);

/* health.c: calls the following, as far as --checks asks for them. */
void health_judge(struct campaign *c);

/* duplicates.c, arp.c, cabling.c, totals.c, optics.c, gpudirect.c */
void duplicates_judge(struct campaign *c);
void arp_judge(struct campaign *c);
void cabling_judge(struct campaign *c);
void totals_judge(struct campaign *c);
void optics_judge(struct campaign *c);
void gpudirect_judge(struct campaign *c);

/* The node's HCA that an interface is on, if that is to be tested; else NULL. */
struct hca *health_ready_hca(const struct node *node, const struct netdev_facts *netdev);

/* What a tool said of an HCA's card, or NULL. `tool` is NULL for whichever said it. */
const char *health_tool_value(const struct node *node, const struct hca *hca, const char *tool,
                              const char *name);

/* optics.c: all that mlxlink shows to be wrong with an active link. */
struct strings *optics_troubles(struct campaign *c, const struct node *node, const struct hca *hca);

/* optics.c: mlxlink's figures on one line, or NULL. */
const char *optics_summary(struct campaign *c, const struct node *node, const struct hca *hca);

/* ticket.c: adds what identifies the parts that a finding names. */
void ticket_add(struct campaign *c, struct finding *finding);

/* ticket.c: "leaf3 port Ethernet1/7". The port's switch must be known. */
const char *ticket_switch(struct campaign *c, const struct port_facts *port);
