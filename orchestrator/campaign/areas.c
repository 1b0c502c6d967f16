/* Where so many neighbours fail on one lane that the fault lies in what they share. */
#include <math.h>
#include <stdlib.h>

#include "campaign/evidence.h"
#include "campaign/lanes.h"

/* How often scattered faults may line up, in a campaign, into a run that is taken for a switch. */
#define RUNS_BY_CHANCE 0.001

enum {
    FLEET_LEAST = 4, /* With three nodes, two bad cards look just the same. */

    RUN_LEAST = 4,
    PATH_GAP = 3, /* A node whose crossing partner was bad or lost has no path to show. */
    CROWD = 8,    /* so many that a few passes among them do not make them separate faults */
};

/* The ends of one lane that have been measured, in the campaign's order of nodes. */
struct row {
    size_t lane;
    struct end **ends;
    size_t count;
};

static bool is_stuck(const struct end *end)
{
    return end->stuck && end->standing != STANDING_FABRIC;
}

static bool is_on_path(const struct end *end)
{
    return end->on_path;
}

void areas_clear(struct campaign *c)
{
    for (size_t i = 0; i < c->area_count; i++)
        free(c->areas[i].ends);
    c->area_count = 0;
}

static size_t count_where(struct row row, end_test_fn *test)
{
    size_t count = 0;

    for (size_t i = 0; i < row.count; i++)
        count += test(row.ends[i]);
    return count;
}

static size_t group_of(const struct campaign *c, const struct end *end)
{
    return c->nodes[end->node].group;
}

/* Cuts the ends of the first group off `rest`. Those of no known group come as one. */
static struct row take_group(const struct campaign *c, struct row *rest)
{
    struct row group = {rest->lane, rest->ends, 0};

    while (group.count < rest->count &&
           group_of(c, rest->ends[group.count]) == group_of(c, rest->ends[0]))
        group.count++;
    rest->ends += group.count;
    rest->count -= group.count;
    return group;
}

/* A search for runs among nodes of no known group. */
struct scan {
    struct row whole;
    end_test_fn *fails;
    size_t gap; /* so many ends in a row may be in a run without failing */
    size_t at;
};

/* How many failing ends have no failing one just before them. */
static size_t count_starts(struct row row, end_test_fn *fails)
{
    size_t count = 0;

    for (size_t i = 0; i < row.count; i++)
        count += fails(row.ends[i]) && (i == 0 || !fails(row.ends[i - 1]));
    return count;
}

/*
 * The next run that chance cannot explain; an empty one when there is none. The chance is judged by
 * how often failures start elsewhere, so that one dead switch does not make another look likely.
 */
static struct row next_run(const struct campaign *c, struct scan *scan)
{
    struct row whole = scan->whole;
    size_t starts = count_starts(whole, scan->fails), failing = count_where(whole, scan->fails);

    while (scan->at < whole.count) {
        struct row run = {whole.lane, whole.ends + scan->at, 0};
        size_t in_run = 0;
        double goes_on;

        for (size_t i = 0; scan->at + i < whole.count && i <= run.count + (in_run ? scan->gap : 0);
             i++) {
            if (scan->fails(run.ends[i])) {
                in_run++;
                run.count = i + 1;
            }
        }
        scan->at += run.count ? run.count : 1;
        if (in_run < RUN_LEAST)
            continue;
        goes_on = (double)((starts - count_starts(run, scan->fails)) * (scan->gap + 1)) /
                  (double)(whole.count - failing + 1);
        if ((double)(whole.count * c->lane_count) * pow(goes_on, (double)in_run) < RUNS_BY_CHANCE)
            return run;
    }
    return (struct row){0};
}

static bool is_clear(const struct end *end)
{
    return end->standing == STANDING_CLEAR && !end->stuck;
}

static bool mostly_stuck(struct row row, size_t least)
{
    size_t stuck = count_where(row, is_stuck);

    return stuck >= least && stuck * 4 >= row.count * 3 &&
           (stuck >= CROWD || count_where(row, is_clear) == 0);
}

static void add_dead_area(struct campaign *c, struct row row, enum area_scope scope)
{
    struct area *area = APPEND(c->areas, c->area_count);

    *area = (struct area){row.lane, scope};
    for (size_t i = 0; i < row.count; i++) {
        if (is_clear(row.ends[i]))
            continue;
        row.ends[i]->standing = STANDING_FABRIC;
        *APPEND(area->ends, area->end_count) = row.ends[i];
    }
}

static void find_dead(struct campaign *c, struct row row)
{
    if (mostly_stuck(row, FLEET_LEAST)) {
        add_dead_area(c, row, AREA_FLEET);
        return;
    }
    while (row.count) {
        struct row group = take_group(c, &row), run;
        struct scan scan = {group, is_stuck};

        if (group_of(c, group.ends[0]) == NONE)
            while ((run = next_run(c, &scan)).count)
                add_dead_area(c, run, AREA_RUN);
        else if (mostly_stuck(group, GROUP_LEAST))
            add_dead_area(c, group, AREA_GROUP);
    }
}

/* Whether most of a group's crossings on this lane have turned out as failing paths. */
static bool is_cut_off(const struct campaign *c, struct row group)
{
    size_t failing = 0;

    for (size_t i = 0; i < group.count; i++) {
        const struct end *end = group.ends[i];
        bool fails = false;

        for (size_t t = 0; t < end->trial_count; t++)
            fails |= end->trials[t]->account != ACCOUNT_END && end->on_path &&
                     nodes_cross(c, end->node, trial_partner(end->trials[t], end)->node);
        failing += fails;
    }
    return failing >= 2 &&
           failing > c->crossings[group_of(c, group.ends[0]) * c->lane_count + group.lane];
}

static void add_paths(struct area *area, struct row row)
{
    for (size_t i = 0; i < row.count; i++) {
        struct end *end = row.ends[i];

        for (size_t t = 0; t < end->trial_count; t++)
            if (end->trials[t]->account == ACCOUNT_PATH)
                end->trials[t]->account = ACCOUNT_AREA;
        if (end->on_path)
            *APPEND(area->ends, area->end_count) = end;
    }
}

static void find_cut_off(struct campaign *c, struct row row)
{
    struct area area = {row.lane, AREA_BETWEEN};

    while (row.count) {
        struct row group = take_group(c, &row), run;
        struct scan scan = {group, is_on_path, PATH_GAP};
        size_t paths = count_where(group, is_on_path);

        if (group_of(c, group.ends[0]) != NONE) {
            if (is_cut_off(c, group))
                add_paths(&area, group);
        } else if (paths >= CROWD && paths * 2 > group.count) {
            add_paths(&area, group);
        } else {
            while ((run = next_run(c, &scan)).count)
                add_paths(&area, run);
        }
    }
    if (area.end_count)
        *APPEND(c->areas, c->area_count) = area;
}

/* Calls `find` for each lane on which some end is `of_interest`. */
static void search_lanes(struct campaign *c, end_test_fn *of_interest,
                         void (*find)(struct campaign *c, struct row row))
{
    bool *wanted = xcalloc(c->lane_count, sizeof *wanted);
    struct end **ends = xcalloc(c->node_count, sizeof(void *));

    for (size_t i = 0; i < c->trial_count; i++)
        wanted[c->trials[i]->ends[0]->lane] |=
            of_interest(c->trials[i]->ends[0]) || of_interest(c->trials[i]->ends[1]);
    for (size_t lane = 0; lane < c->lane_count; lane++) {
        struct row row = {lane, ends, 0};

        for (size_t i = 0; wanted[lane] && i < c->node_count; i++) {
            const struct node *node = &c->nodes[c->fleet->order[i]];
            struct end *end = lanes_end_of(node, lane);

            if (end && !end->out && (end->trial_count || end->passes[0].round) &&
                (node->state == NODE_PRESENT || end->stuck))
                ends[row.count++] = end;
        }
        if (row.count)
            find(c, row);
    }
    free(ends);
    free(wanted);
}

void areas_find_dead(struct campaign *c)
{
    search_lanes(c, is_stuck, find_dead);
}

void areas_find_cut_off(struct campaign *c)
{
    search_lanes(c, is_on_path, find_cut_off);
}
