#include "model/ledger.h"

#include <stdlib.h>

const char *const holding_kind_names[] = {"setup", "vnic", "lease", NULL};
const char *const holding_state_names[] = {"asked", "held", "found", "gone", NULL};

static const struct field holding_fields[] = {
    FIELD(struct holding, id),
    ENUM_FIELD(struct holding, kind, holding_kind_names),
    ENUM_FIELD(struct holding, state, holding_state_names),
    FIELD(struct holding, node),
    FIELD(struct holding, name),
    FIELD(struct holding, error),
};
const struct schema holding_schema = SCHEMA(struct holding, holding_fields);

static const struct field ledger_fields[] = {
    FIELD(struct ledger, campaign),
    FIELD(struct ledger, tag),
    FIELD(struct ledger, provider),
    FIELD(struct ledger, kept),
    FIELD(struct ledger, age_s),
    LIST_FIELD(struct ledger, holdings, holding_count, holding_schema),
};
const struct schema ledger_schema = SCHEMA(struct ledger, ledger_fields);

struct holding *ledger_add(struct ledger *ledger, enum holding_kind kind, const char *node)
{
    struct holding *holding = APPEND(ledger->holdings, ledger->holding_count);

    *holding = (struct holding){UNKNOWN, kind, HOLDING_ASKED, xstrdup(node)};
    return holding;
}

bool holding_is_open(const struct holding *holding)
{
    return holding->state == HOLDING_ASKED || holding->state == HOLDING_HELD;
}

void holding_fail(struct holding *holding, const char *cause)
{
    free(holding->error);
    holding->error = xstrdup(cause);
}

size_t ledger_count(const struct ledger *ledger, enum holding_kind kind, enum holding_state state)
{
    size_t count = 0;

    for (size_t i = 0; i < ledger->holding_count; i++)
        count += ledger->holdings[i].kind == kind && ledger->holdings[i].state == state;
    return count;
}

bool ledger_is_settled(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->holding_count; i++)
        if (holding_is_open(&ledger->holdings[i]))
            return false;
    return true;
}
