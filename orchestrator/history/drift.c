#include "history/drift.h"

#include <math.h>
#include <stdlib.h>

enum {
    SURE_HISTORY = 3, /* campaigns that give an idea of the noise */
};

/* The least fall that counts, however steady the history. */
#define LEAST_FALL 0.15
#define LEAST_FALL_UNSURE 0.30

struct inquiry {
    struct db *db;
    struct campaign_nodes *visits;
    struct levels *levels; /* of each visit */
};

static double floor_gbps(const struct level *level)
{
    const struct norm *norm = &level->norm;
    double least = norm->count >= SURE_HISTORY ? LEAST_FALL : LEAST_FALL_UNSURE;

    return norm->count ? norm->median_gbps * (1 - fmax(least, norm->noise)) : 0;
}

static bool has_fallen(const struct level *level)
{
    return level->gbps < floor_gbps(level);
}

/* A single transfer can be disturbed. A fall that is not steep must show in a second. */
static bool is_borne_out(const struct level *level, const struct levels *levels)
{
    for (const struct level *other = levels->items; other < END_OF(levels->items, levels->count);
         other++)
        if (other != level && other->hca == level->hca && has_fallen(other))
            return true;
    return level->partner_count > 1 ||
           level->gbps < level->norm.median_gbps * (1 - LEAST_FALL_UNSURE);
}

/* The other end of one of its transfers. Its `level` is NULL if that has none. */
static struct subject other_end(const struct inquiry *q, const struct level *level, size_t place)
{
    const struct level_partner *partner = &level->partners[place];
    const struct campaign_node *node = campaign_nodes_find(q->visits, partner->node);
    const struct levels *levels = node ? &q->levels[node - q->visits->items] : NULL;

    for (size_t i = 0; levels && i < levels->count; i++) {
        const struct level *other = &levels->items[i];

        if (other->hca == partner->hca && other->check == level->check &&
            other->sent != level->sent && text_equal(other->test, level->test) &&
            (!other->address || text_equal(other->address, partner->address)))
            return (struct subject){node, other};
    }
    return (struct subject){0};
}

/* A partner that has just done better with another node, and so did not hold this one back. */
static const struct campaign_node *find_witness(const struct inquiry *q, const struct level *level)
{
    for (size_t i = 0; i < level->partner_count; i++) {
        struct subject other = other_end(q, level, i);

        if (other.level && other.level->gbps >= floor_gbps(level))
            return other.node;
    }
    return NULL;
}

/* A partner that used to be fast enough, and whose own fall is as unexplained. */
static struct subject find_fellow(const struct inquiry *q, const struct level *level)
{
    for (size_t i = 0; i < level->partner_count; i++) {
        struct subject other = other_end(q, level, i);

        if (other.level && !other.level->blamed &&
            other.level->norm.median_gbps >= floor_gbps(level) && !find_witness(q, other.level))
            return other;
    }
    return (struct subject){0};
}

/* Above 0 where there is more reason to suspect this end than its fellow, which fell with it. */
static int weigh(const struct level *level, const struct strings *changes,
                 const struct level *fellow, const struct strings *fellows_changes)
{
    if (!fellow)
        return 1;
    if (level->norm.lapsed != fellow->norm.lapsed)
        return level->norm.lapsed - fellow->norm.lapsed;
    return (changes->count > 0) - (fellows_changes->count > 0);
}

/* One earlier figure says nothing of the noise, so it then takes a change as well. */
static int judge(const struct inquiry *q, struct subject subject, struct drifts *out,
                 struct error *err)
{
    const struct campaign_node *witness = find_witness(q, subject.level);
    struct subject fellow = witness ? (struct subject){0} : find_fellow(q, subject.level);
    struct strings own = {0}, others = {0};
    int status = 0, weight;

    if (!witness && !fellow.level)
        return 0;
    if (drift_describe_changes(q->db, subject, &own, err) < 0 ||
        (fellow.level && drift_describe_changes(q->db, fellow, &others, err) < 0))
        status = -1;
    weight = weigh(subject.level, &own, fellow.level, &others);
    if (status == 0 && weight >= 0 && (own.count || subject.level->norm.count > 1))
        drift_file(out, subject, &own, witness, weight ? NULL : fellow.node);
    strings_free(&own);
    strings_free(&others);
    return status;
}

static bool is_filed(const struct drifts *drifts, struct subject subject)
{
    for (size_t i = drifts->count; i > 0 && drifts->items[i - 1].node == subject.node; i--)
        if (drifts->items[i - 1].hca == subject.level->hca)
            return true;
    return false;
}

static int compare_falls(const void *x, const void *y)
{
    const struct level *a = x, *b = y;
    double order = a->gbps * b->norm.median_gbps - b->gbps * a->norm.median_gbps;

    if (!a->norm.count || !b->norm.count)
        return !a->norm.count - !b->norm.count;
    return (order > 0) - (order < 0);
}

/* One finding for each card, on its steepest fall. */
static int judge_node(const struct inquiry *q, size_t place, struct drifts *out, struct error *err)
{
    for (size_t i = 0; i < q->levels[place].count; i++) {
        struct subject subject = {&q->visits->items[place], &q->levels[place].items[i]};

        if (has_fallen(subject.level) && !subject.level->blamed && !is_filed(out, subject) &&
            is_borne_out(subject.level, &q->levels[place]) && judge(q, subject, out, err) < 0)
            return -1;
    }
    return 0;
}

static int read_node(const struct inquiry *q, size_t place, struct error *err)
{
    struct campaign_node *visit = &q->visits->items[place];
    struct levels *levels = &q->levels[place];

    if (levels_read(q->db, visit, LEVELS_PASSED, levels, err) < 0 ||
        (levels->count && levels_recall(q->db, visit, visit->campaign, levels, err) < 0))
        return -1;
    array_sort(levels->items, levels->count, sizeof *levels->items, compare_falls);
    return 0;
}

int drifts_find(struct db *db, struct campaign_nodes *visits, struct drifts *out, struct error *err)
{
    struct inquiry q = {db, visits, xcalloc(visits->count, sizeof *q.levels)};
    int status = 0;

    *out = (struct drifts){0};
    for (size_t i = 0; status == 0 && i < visits->count; i++)
        status = read_node(&q, i, err);
    for (size_t i = 0; status == 0 && i < visits->count; i++)
        if (!visits->items[i].partner)
            status = judge_node(&q, i, out, err);
    for (size_t i = 0; i < visits->count; i++)
        levels_free(&q.levels[i]);
    free(q.levels);
    return status;
}
