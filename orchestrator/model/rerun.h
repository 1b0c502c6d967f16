/* What a rerun takes over from its parent campaign, and what it makes of that. */
#pragma once

#include <stdint.h>

#include "model/open_finding.h"
#include "model/roster.h"
#include "model/settings.h"

/* What -w and -x say of a node. */
enum rerun_wish {
    WISH_NONE,
    WISH_TESTED, /* even if it passed */
    WISH_ASIDE,  /* -w names only others; if it passed, it may be their partner */
    WISH_LEFT_OUT,
};

struct parent_node {
    int64_t id;
    char *name;
    char *host;
    char *user;
    int port;
    char *switch_group;
    bool spare;
    enum node_status status;
    bool untested_hcas;
    char *display_name;
    char *shape;
    bool partner;
    bool accused;  /* by an open finding, be it only a warning, that no exclusion covers */
    bool withheld; /* a standing exclusion kept it, or one of its cards, out */
    bool released; /* one such exclusion has been cleared since */
    bool excluded; /* as a whole, and as things stand now */
    enum rerun_wish wish;
};

struct parent_pair {
    int64_t a; /* the `id` of a parent_node */
    int64_t b;
    bool retest;
};

struct parent {
    struct strings options;    /* "name=value" */
    struct strings passed_on;  /* those that a rerun starts from */
    struct open_findings open; /* of any campaign, with a part on one of its nodes */
    struct open_part
        *loose_cards; /* the GUID and port of each with an open finding, wherever it is */
    size_t loose_card_count;
    struct parent_node *nodes; /* by rising id, which is the inventory's order */
    size_t node_count;
    struct parent_pair *pairs; /* those that did not pass, in the order in which they ran */
    size_t pair_count;
    struct roster_median *medians;
    size_t median_count;
    int64_t next_survey;
    bool passed;
    bool fleet_findings; /* some name no node */
    bool outdated;       /* the rerun asks for something that it was not held to */
};

/* The place of the node on which a part is still to be tested, or SIZE_MAX. */
size_t rerun_place_of(const struct parent *parent, const struct open_part *part,
                      const struct settings *settings);

/* Marks the nodes that `open` accuses, and adds the pairs that it needs. */
void rerun_add_open_findings(struct parent *parent);

/* Adds all of the parent's nodes to an empty roster, in their order. */
void rerun_list_nodes(const struct parent *parent, struct roster *out);

/*
 * Chooses the pairs and nodes to test again under `settings`, and spares to partner them. There is
 * a node to test unless the parent passed and left nothing open, or the wishes leave out all that
 * is open; only then is `out` empty.
 */
void rerun_choose(const struct parent *parent, const struct settings *settings, struct roster *out);
