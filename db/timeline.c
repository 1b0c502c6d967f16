#include <math.h>

#include "db/sightings.h"
#include "db/visit.h"

static const struct field point_fields[] = {FIELD(struct timeline_point, started)};
static const struct schema point_schema = SCHEMA(struct timeline_point, point_fields);

static const struct field line_fields[] = {
    FIELD(struct timeline, identity),
    FIELD(struct timeline, label),
    LIST_FIELD(struct timeline, points, point_count, point_schema),
};
static const struct schema line_schema = SCHEMA(struct timeline, line_fields);

static const struct field timelines_fields[] = {
    LIST_FIELD(struct timelines, lines, line_count, line_schema),
    FIELD(struct timelines, remarks),
};
const struct schema timelines_schema = SCHEMA(struct timelines, timelines_fields);

static struct timeline *line_of(struct timelines *trend, const struct visit_card *card,
                                enum check check)
{
    const char *identity = card ? card->identity : NULL;
    struct timeline *line;

    for (size_t i = 0; i < trend->line_count; i++)
        if (trend->lines[i].check == check && text_equal(trend->lines[i].identity, identity))
            return &trend->lines[i];
    line = APPEND(trend->lines, trend->line_count);
    *line = (struct timeline){xstrdup(identity), xstrdup(card ? card->label : NULL), check};
    return line;
}

static bool differ_only_in_partner(const struct visit_figure *a, const struct visit_figure *b)
{
    return a->hca == b->hca && a->check == b->check && a->sent == b->sent &&
           text_equal(a->test, b->test) && text_equal(a->address, b->address);
}

/* Takes the figures of one test and direction, which lie together, and returns how many. */
static size_t add_test(struct timelines *trend, const struct sighting *seen,
                       const struct visit *visit, size_t first)
{
    const struct visit_figure *figure = &visit->figures[first];
    struct timeline *line;
    struct timeline_point *point;
    int passed = 0, failed = 0;
    double best = NAN;
    size_t end = first;

    for (; end < visit->figure_count && differ_only_in_partner(figure, &visit->figures[end]);
         end++) {
        passed += visit->figures[end].passed;
        failed += visit->figures[end].failed;
        best = fmax(best, visit->figures[end].gbps);
    }
    if (passed + failed == 0)
        return end - first;
    line = line_of(trend, visit_card(visit, figure->hca), figure->check);
    if (!line->point_count || line->points[line->point_count - 1].campaign != seen->campaign)
        *APPEND(line->points, line->point_count) =
            (struct timeline_point){seen->campaign, xstrdup(seen->started), NAN};
    point = &line->points[line->point_count - 1];
    point->gbps = fmin(point->gbps, best);
    point->failed |= !passed;
    return end - first;
}

static int add_sighting(struct db *db, const struct history_filter *filter,
                        const struct sighting *seen, struct timelines *out, struct error *err)
{
    struct visit visit = {.id = seen->node};
    int status = visit_fill(db, &visit, seen->hca, err);

    for (size_t i = 0; status == 0 && i < visit.figure_count;)
        i += !filter->checks || filter->checks >> visit.figures[i].check & 1
                 ? add_test(out, seen, &visit, i)
                 : 1;
    visit_empty(&visit);
    return status;
}

static size_t longest_line(const struct timelines *trend)
{
    size_t longest = 0;

    for (size_t i = 0; i < trend->line_count; i++)
        if (trend->lines[i].point_count > longest)
            longest = trend->lines[i].point_count;
    return longest;
}

int query_timelines(struct db *db, const struct history_filter *filter, size_t most,
                    struct timelines *out, struct error *err)
{
    struct sightings seen;
    int status = sightings_find(db, filter, &seen, err);

    *out = (struct timelines){0};
    strings_add_all(&out->remarks, &seen.forerunner);
    for (size_t i = 0; status == 0 && i < seen.count; i++) {
        if (i && seen.items[i].campaign != seen.items[i - 1].campaign && longest_line(out) >= most)
            break;
        status = add_sighting(db, filter, &seen.items[i], out, err);
    }
    schema_free(&sightings_schema, &seen);
    return status;
}
