/* What a campaign has had made outside railcheck, and must see undone. */
#pragma once

#include "common/schema.h"

/* In the order in which they are undone. */
enum holding_kind {
    HOLDING_SETUP, /* what an agent left on a node */
    HOLDING_VNIC,
    HOLDING_LEASE,
};

enum holding_state {
    HOLDING_ASKED, /* it may or may not exist */
    HOLDING_HELD,
    HOLDING_FOUND, /* it was there before, and is not ours */
    HOLDING_GONE,
};

struct holding {
    int64_t id; /* of its row; UNKNOWN until it is stored */
    enum holding_kind kind;
    enum holding_state state;
    char *node; /* its ID; NULL for a lease */
    char *name; /* the provider's, once that has answered; what was removed of a setup */

    /* These are not stored. */
    bool cut_off; /* its call was killed, so what that began may yet come about */
    bool leased;  /* a setup on a node that goes with the lease */
    bool removed; /* just now */
    char *error;  /* why it was not */
};

struct ledger {
    int campaign;
    char *tag;      /* NULL for a campaign that had neither a provider nor --keep */
    char *provider; /* a name, an absolute path, or NULL */
    bool kept;
    struct holding *holdings;
    size_t holding_count;
    int64_t age_s; /* of its campaign, when it was read */
};

/* The pointer is valid until the next call. The holding starts as asked for. */
struct holding *ledger_add(struct ledger *ledger, enum holding_kind kind, const char *node);

bool holding_is_open(const struct holding *holding);

/* Replaces its error. */
void holding_fail(struct holding *holding, const char *cause);

/* How many of that kind are in that state. */
size_t ledger_count(const struct ledger *ledger, enum holding_kind kind, enum holding_state state);

/* Whether nothing is left to undo. */
bool ledger_is_settled(const struct ledger *ledger);

extern const char *const holding_kind_names[];
extern const char *const holding_state_names[];
extern const struct schema holding_schema, ledger_schema;
