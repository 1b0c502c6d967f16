#include <math.h>

#include "history/changes.h"
#include "history/levels.h"
#include "history/meeting.h"
#include "history/review.h"

static double change_of(const struct level *then, const struct level *now)
{
    return now ? now->gbps / then->gbps - 1 : 0;
}

/* Unlike drift, a diff holds a new card against the one that it replaced. */
static const struct level *find_later(const struct levels *later, const struct level *then)
{
    const struct level *same = levels_find(later, then);

    for (size_t i = 0; !same && then->label && i < later->count; i++) {
        const struct level *now = &later->items[i];

        if (text_equal(now->label, then->label) && now->check == then->check &&
            now->sent == then->sent && text_equal(now->test, then->test))
            return now;
    }
    return same;
}

static bool any_differs(const struct levels *earlier, const struct levels *later)
{
    for (size_t i = 0; i < earlier->count; i++)
        if (fabs(change_of(&earlier->items[i], find_later(later, &earlier->items[i]))) >
            LEAST_CHANGE)
            return true;
    return false;
}

static void add_figures(const char *node, const struct levels *earlier, const struct levels *later,
                        struct difference *out)
{
    for (size_t i = 0; i < earlier->count; i++) {
        const struct level *then = &earlier->items[i], *now = find_later(later, then);
        double change = change_of(then, now), noise = then->norm.count > 2 ? then->norm.noise : 0;

        if (now && fabs(change) > fmax(LEAST_CHANGE, noise))
            *APPEND(out->figures, out->figure_count) =
                (struct figure_change){xstrdup(node),
                                       xstrdup(now->label),
                                       xstrdup(now->address),
                                       xstrdup(check_names[now->check]),
                                       xstrdup(now->test),
                                       xstrdup(now->sent ? "sent" : "received"),
                                       then->gbps,
                                       now->gbps,
                                       round(change * 100)};
    }
}

static int compare_figures(struct db *db, struct campaign_node *then, struct campaign_node *now,
                           struct difference *out, struct error *err)
{
    struct levels earlier = {0}, later = {0};
    int status = 0;

    if (levels_read(db, then, LEVELS_MEASURED, &earlier, err) < 0 ||
        levels_read(db, now, LEVELS_MEASURED, &later, err) < 0 ||
        (any_differs(&earlier, &later) &&
         levels_recall(db, then, then->campaign + 1, &earlier, err) < 0))
        status = -1;
    else
        add_figures(now->name, &earlier, &later, out);
    levels_free(&earlier);
    levels_free(&later);
    return status;
}

static int compare_nodes(struct db *db, struct campaign_node *then, struct campaign_node *now,
                         struct difference *out, struct error *err)
{
    changes_add(&out->changes, now->name, NULL, "name", then->name, now->name);
    if (then->reached && now->reached)
        changes_add(&out->changes, now->name, NULL, "address", then->address, now->address);
    changes_add(&out->changes, now->name, NULL, "status", node_status_names[then->status],
                node_status_names[now->status]);
    if (changes_between(db, then, now, &out->changes, err) < 0)
        return -1;
    return compare_figures(db, then, now, out, err);
}

/* A spare is in a rerun's roster, and so has neither come nor gone. */
static void add_strangers(const struct side *own, const struct side *other, bool gone,
                          struct changes *out)
{
    for (size_t i = 0; i < own->visits.count; i++) {
        const struct campaign_node *visit = &own->visits.items[i];
        const char *status = node_status_names[visit->status];

        if (!visit->spare && !side_counterpart(other, own, visit))
            changes_add(out, visit->name, NULL, "status", gone ? status : NULL,
                        gone ? NULL : status);
    }
}

/* In the user's own words, unless it is a default that has changed. */
static void compare_loads(const struct side *then, const struct side *now, struct difference *out)
{
    const struct campaign_node *a = then->visits.items, *b = now->visits.items;

    if (!then->visits.count || !now->visits.count || text_equal(a->load, b->load))
        return;
    if (text_equal(a->typed_load, b->typed_load))
        changes_add(&out->changes, NULL, NULL, "options", a->load, b->load);
    else
        changes_add(&out->changes, NULL, NULL, "options", *a->typed_load ? a->typed_load : NULL,
                    *b->typed_load ? b->typed_load : NULL);
}

static int compare_sides(struct db *db, const struct side *then, const struct side *now,
                         struct difference *out, struct error *err)
{
    compare_loads(then, now, out);
    for (size_t i = 0; i < now->visits.count; i++) {
        struct campaign_node *later = &now->visits.items[i],
                             *earlier = side_counterpart(then, now, later);

        if (!earlier || earlier->spare || later->spare)
            continue;
        out->strangers = false;
        if (compare_nodes(db, earlier, later, out, err) < 0)
            return -1;
    }
    add_strangers(then, now, true, &out->changes);
    add_strangers(now, then, false, &out->changes);
    changes_sort_figures(out->figures, out->figure_count);
    if (followups_of_findings(db, then->campaign, &out->findings, err) < 0)
        return -1;
    return followups_judge(db, now, &out->findings, err);
}

int review_difference(struct db *db, int before, int after, struct difference *out,
                      struct error *err)
{
    struct side then = {0}, now = {0};
    int status = -1;

    *out = (struct difference){before, after, .strangers = true};
    if (side_read(db, before, &then, err) == 0 && side_read(db, after, &now, err) == 0)
        status = compare_sides(db, &then, &now, out, err);
    side_free(&then);
    side_free(&now);
    return status;
}
