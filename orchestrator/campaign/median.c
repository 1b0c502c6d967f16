/* The fleet as its own reference: it catches a pair that is evenly slow. */
#include <math.h>
#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/gates.h"
#include "campaign/output.h"

static const enum test rated_tests[RATED_TESTS] = {TEST_READ, TEST_WRITE};

/* The value that would be at `place` if they were sorted, in linear time. */
static float select_value(float *values, ptrdiff_t count, ptrdiff_t place)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        float pivot = values[place];
        ptrdiff_t i = low, j = high;

        while (i <= j) {
            float swapped;

            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i > j)
                break;
            swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        low = j < place ? i : low;
        high = place < i ? j : high;
    }
    return values[place];
}

/* Each end counts once, with its best figure, so that retesting slow ones does not drag it down. */
static void update_medians(struct campaign *c)
{
    struct figures {
        float *values;
        size_t count;
    } *all = xcalloc(c->like_count * RATED_TESTS, sizeof *all);

    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < c->nodes[n].end_count * RATED_TESTS; i++) {
            const struct end *end = &c->nodes[n].ends[i / RATED_TESTS];
            float best = end->best_gbps[i % RATED_TESTS];

            if (best > 0) {
                struct figures *of = &all[end->like * RATED_TESTS + i % RATED_TESTS];

                *APPEND(of->values, of->count) = best;
            }
        }
    }
    for (size_t i = 0; i < c->like_count * RATED_TESTS; i++) {
        struct like *like = &c->likes[i / RATED_TESTS];
        ptrdiff_t count = (ptrdiff_t)all[i].count;

        if (count)
            like->median_gbps[i % RATED_TESTS] = fmax(select_value(all[i].values, count, count / 2),
                                                      like->inherited_gbps[i % RATED_TESTS]);
        free(all[i].values);
    }
    for (size_t i = 0; i < c->like_count; i++) {
        const struct like *like = &c->likes[i];

        output_record(c, (struct record){RECORD_MEDIAN,
                                         .median = {like->product, like->link_gbps,
                                                    like->median_gbps[0], like->median_gbps[1]}});
    }
    free(all);
}

double median_for(const struct campaign *c, struct end *const ends[2], enum test test)
{
    int place = rated_place(test);
    double a, b;

    if (place == UNKNOWN)
        return NAN;
    a = c->likes[ends[0]->like].median_gbps[place];
    b = c->likes[ends[1]->like].median_gbps[place];
    return isnan(a) || isnan(b) ? NAN : fmin(a, b);
}

static void withdraw_pass(struct end *end, size_t pair)
{
    if (end->soak && end->soak->pair == pair) {
        free(end->soak);
        end->soak = NULL;
    }
    if (end->passes[0].round && end->passes[0].pair == pair)
        end->passes[0] = end->passes[1];
    else if (end->passes[1].pair != pair)
        return;
    end->passes[1] = (struct pass){0};
}

/* Returns why the end's latest pass was withdrawn, or NULL where it stands. */
static const char *review_pass(struct campaign *c, struct end *end)
{
    struct pass pass = end->passes[0];
    struct end *const ends[2] = {end, pass.partner};
    struct trial *trial = NULL;

    for (size_t i = 0; i < RATED_TESTS; i++) {
        double floor;
        const char *error = pass.gbps[i] > 0 ? gates_apply_median(c, ends, rated_tests[i],
                                                                  pass.gbps[i], pass.load, &floor)
                                             : NULL;

        if (!error)
            continue;
        output_record(c,
                      (struct record){RECORD_TOO_SLOW, .too_slow = {pass.pair, end->node, end->hca,
                                                                    rated_tests[i], floor, error}});
        if (!trial) {
            trial = xcalloc(1, sizeof *trial);
            *trial = (struct trial){
                .ends = {ends[0], ends[1]},
                .round = pass.round,
                .trouble = TROUBLE_SLOW,
                .attempts = 1,
                .load = pass.load,
                .crowd = pass.load,
                .witness = UNKNOWN,
                .congested = pass.congested,
                .test = rated_tests[i],
                .from = UNKNOWN,
                .gbps = pass.gbps[i],
                .error = xstrdup(error),
            };
        }
        trial->failures[rated_tests[i]] = 1;
        trial->gate_gbps = fmax(trial->gate_gbps, floor);
    }
    if (!trial)
        return NULL;
    withdraw_pass(ends[0], pass.pair);
    withdraw_pass(ends[1], pass.pair);
    evidence_add_trial(c, trial);
    return trial->error;
}

void median_review(struct campaign *c)
{
    size_t failed = NONE;

    update_medians(c);
    for (size_t n = 0; n < c->node_count; n++) {
        for (size_t i = 0; i < c->nodes[n].end_count; i++) {
            struct end *end = &c->nodes[n].ends[i];
            struct pass pass = end->passes[0];
            const char *why = pass.round && end_is_rdma(c, end) ? review_pass(c, end) : NULL;

            if (!why || pass.pair == failed)
                continue;
            failed = pass.pair;
            output_record(
                c, (struct record){
                       RECORD_PAIR_END,
                       .pair = {.pair = pass.pair,
                                .round = pass.round,
                                .a = n,
                                .b = pass.partner->node,
                                .status = PAIR_FAIL,
                                .reason = arena_text(c->arena, "%s: %s", end_label(c, end), why)}});
        }
    }
}
