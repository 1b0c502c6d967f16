#include "campaign/evidence/regrade.h"

#include <stdlib.h>

#include "campaign/evidence/gates.h"

static void end_pair_anew(const struct evidence *e, const struct result *result,
                          enum pair_status status, const char *reason)
{
    output_record(e->out, (struct record){RECORD_PAIR_END,
                                          .pair = {result->pair, result->round,
                                                   result->ends[0]->node, result->ends[1]->node,
                                                   .status = status, .reason = reason}});
}

/* Returns why it fails now, or NULL. */
static const char *regrade_result(const struct evidence *e, const struct result *result)
{
    const struct end *end = result->ends[0];
    const char *first = NULL;

    for (enum rated rated = 0; rated < RATED_COUNT; rated++) {
        unsigned failed = result->failed & (aspect_of(rated, 0) | aspect_of(rated, 1));
        const char *error =
            failed ? gates_explain(e, result, rated, failed == aspect_of(rated, 1)) : NULL;

        if (failed || !(result->failed & ASPECTS_SLOW))
            output_record(
                e->out,
                (struct record){
                    RECORD_REGRADE,
                    .regrade = {result->pair, end->node, end->port, rated_test(CHECK_RDMA, rated),
                                gates_highest(gates_of(e, result, rated, SIDE_EITHER)), error}});
        first = first ? first : error;
    }
    return first;
}

void regrade_records(struct evidence *e)
{
    struct pair_change {
        const struct result *example;
        const char *reason; /* why it fails now */
        bool spoilt;        /* it cannot be called a pass */
    } *pairs = NULL;
    size_t count = 0;

    for (size_t i = 0; i < e->result_count; i++)
        count = e->results[i]->pair >= count ? e->results[i]->pair + 1 : count;
    pairs = xcalloc(count, sizeof *pairs);
    for (size_t i = 0; i < e->result_count; i++) {
        struct result *result = e->results[i];
        struct pair_change *pair = &pairs[result->pair];
        bool slow = result->failed & ASPECTS_SLOW,
             held = result->ends[0]->held_gbps < result->ceiling_gbps[0];
        const struct job *running = e->nodes[result->ends[0]->node].job;
        const char *error;

        if (running && running->pair == result->pair) /* Its own end would undo this. */
            continue;
        pair->spoilt |= slow || result->failure || result->over_limit || !result->tidy;
        /* A median that has sunk a little does not make a failure pass. A limit that is found does.
         */
        if (slow == result->stored_as_slow || result->failure || (!slow && !held))
            continue;
        result->stored_as_slow = slow;
        error = regrade_result(e, result);
        pair->example = result;
        if (error && !pair->reason)
            pair->reason =
                arena_text(e->out->arena, "%s: %s", end_label(e, result->ends[0]), error);
    }
    for (const struct pair_change *pair = pairs; pair < pairs + count; pair++)
        if (pair->reason || (pair->example && !pair->spoilt))
            end_pair_anew(e, pair->example, pair->reason ? PAIR_FAIL : PAIR_PASS, pair->reason);
    free(pairs);
}
