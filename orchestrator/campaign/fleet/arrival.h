/* Whether a node's network has come up, told from its own facts alone. --wait-ready waits for it.
 */
#pragma once

#include "model/roster.h"
#include "protocol/facts.h"

/* What a port still lacks, in the order in which these come. */
enum lack {
    LACK_NONE,
    LACK_LINK,
    LACK_DEVICE_FILE,
    LACK_ADDRESS,
    LACK_SUPPLICANT,
    LACK_AUTHORIZATION,
};

/* Counts are of the ports that matter. The texts are borrowed. */
struct arrival {
    bool complete;
    size_t ready;
    size_t lacking;
    size_t disabled;       /* switched off, so they hold up only a node that has too few others */
    size_t excluded;       /* these count towards `--expect rails` */
    bool short_of_ports;   /* fewer are ready than were asked for, or none */
    const char *absent;    /* a name in --hca that no port has, or NULL */
    const char *bare_card; /* the PCI address of a card that has no RDMA device yet, or NULL */
};

struct arrival arrival_assess(const struct settings *settings, const struct roster_node *node,
                              const struct node_facts *facts);

enum lack arrival_lack(const struct settings *settings, const struct hca_facts *card,
                       const struct port_facts *port);

/* Whether the port is switched off, and nothing on the node shows that it is meant to come up. */
bool arrival_is_disabled(const struct node_facts *facts, const struct port_facts *port);
