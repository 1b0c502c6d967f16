/* Private to claims*.c. */
#pragma once

#include "campaign/state.h"

/* A failure that no single end has been convicted of. */
struct claim {
    enum finding_kind kind;
    struct end *end;
    struct end *peer; /* NULL where the end has failed with several */
    const struct trial *trial;
};

static inline size_t claim_peer(const struct claim *claim)
{
    return claim->peer ? claim->peer->node : NONE;
}

/* claims_file.c: with `every_rail`, the finding stands for all of the node's rails. */
void claim_file(struct campaign *c, const struct claim *claim, bool every_rail);
