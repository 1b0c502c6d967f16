/*
 * A visit is one node in one campaign: what campaigns are compared by. The caller frees each `out`
 * with schema_free, also after a failure.
 */
#pragma once

#include "db/db.h"
#include "model/words.h"
#include "protocol/facts.h"

/* One port of a card. */
struct visit_card {
    int64_t id;
    char *identity; /* the same in every campaign */
    char *label;
    char *name;
    int port;
    char *guid; /* NULL where it is zero */
    char *pci;
    char *rail;
    char *state;
    double gbps;
    enum hca_status status;
};

/* The measurements of one test, in one direction, over one HCA or address, with one partner. */
struct visit_figure {
    int64_t hca; /* or UNKNOWN */
    char *address;
    enum check check;
    char *test;
    bool sent;
    int64_t partner;
    int64_t partner_hca;
    char *partner_address;
    bool retest;
    int passed;
    int failed;
    double gbps; /* the best; NAN for read-cold, and where all were congested or of a soak */
};

struct visit {
    int64_t id;
    int campaign;
    char *started;
    char *load;       /* the settings in effect that bear on figures */
    char *typed_load; /* those of them that were typed, as they were */
    int64_t machine;
    char *name;
    char *address;
    enum node_status status;
    bool reached;
    bool spare;
    bool partner;
    char *image_id; /* its provider's, or NULL */

    /* Empty until visit_fill. */
    struct visit_card *cards;
    size_t card_count;
    struct visit_figure *figures;
    size_t figure_count;
    struct strings drifted; /* the labels of its HCAs with a drift finding; "" for the node */
    struct strings blamed;  /* the same for the faults from transfers */
};

struct visits {
    struct visit *items;
    size_t count;
};

extern const struct schema visit_schema, visits_schema;

/* By rising id. */
int visits_of_campaign(struct db *db, int campaign, struct visits *out, struct error *err);

/* Those of the same machine under the same load, from campaigns below `before`, latest first. */
int visits_like(struct db *db, const struct visit *visit, int before, int most, struct visits *out,
                struct error *err);

/* NULL where there is none. */
struct visit *visits_find(const struct visits *visits, int64_t id);

/* Reads its cards, figures and findings; `hca` keeps the figures to one card, or is UNKNOWN. */
int visit_fill(struct db *db, struct visit *visit, int64_t hca, struct error *err);

/* The same with only the measurements that have a bandwidth, a third of all. */
int visit_fill_bandwidths(struct db *db, struct visit *visit, struct error *err);
void visit_empty(struct visit *visit);

/* NULL for UNKNOWN. */
const struct visit_card *visit_card(const struct visit *visit, int64_t hca);

/* What the node said of itself; all unknown for one that was not reached. */
int visit_facts(struct db *db, const struct visit *visit, struct node_facts *out,
                struct error *err);
