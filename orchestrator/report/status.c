#include "report/status.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/number_text.h"
#include "common/string_map.h"
#include "report/describe.h"
#include "report/hostlist.h"
#include "report/listing.h"
#include "report/page.h"
#include "report/prometheus.h"

enum {
    MARGIN = 13,
    NAMES_WIDTH = 110,
    SUBJECT_WIDTH = 40,
    GROUPS_SHOWN = 12,
};

static const enum present_status worst_first[] = {PRESENT_BAD,         PRESENT_SUSPECT,
                                                  PRESENT_UNREACHABLE, PRESENT_DEGRADED,
                                                  PRESENT_UNTESTED,    PRESENT_GOOD};

static struct figure age_of(int64_t seconds)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    struct figure age;
    size_t at = 0;

    while (at + 1 < COUNT_OF(units) && seconds < 2 * units[at].seconds)
        at++;
    snprintf(age.text, sizeof age.text, "%d %s", (int)(seconds / units[at].seconds),
             units[at].name);
    return age;
}

/* The nodes that have findings in the same words. */
struct like_groups {
    struct like_group {
        const struct status_finding *finding;
        struct strings nodes;
        char *hcas;
    } * items;
    size_t count;
    struct string_map places;
};

/* Takes the first of `count` findings, with those after it that differ only in their HCA. */
static size_t add_to_group(struct like_groups *groups, const struct status_finding *f, size_t count)
{
    struct strings labels = {0};
    size_t taken = 0, place;
    char *hcas, *key;

    for (; taken < count && text_equal(f[taken].message, f->message) &&
           f[taken].severity == f->severity && f[taken].origin == f->origin &&
           f[taken].excluded == f->excluded;
         taken++)
        if (f[taken].hca)
            strings_add(&labels, f[taken].hca);
    hcas = hostlist_fold(&labels, 0);
    key = xasprintf("%d %d %d %d %s %s", f->severity, f->origin, f->excluded, !f->node, hcas,
                    f->message);
    place = string_map_get(&groups->places, key, groups->count);
    if (place == groups->count) {
        *APPEND(groups->items, groups->count) =
            (struct like_group){f, .hcas = labels.count ? xstrdup(hcas) : NULL};
        string_map_set(&groups->places, key, place);
    }
    if (f->node)
        strings_add(&groups->items[place].nodes, f->node);
    strings_free(&labels);
    free(hcas);
    free(key);
    return taken;
}

static void add_to_groups(struct like_groups *groups, const struct status_finding *findings,
                          size_t count)
{
    for (size_t i = 0; i < count;)
        i += add_to_group(groups, &findings[i], count - i);
}

static void add_group(struct page *page, struct like_group *group, bool verbose)
{
    const struct status_finding *f = group->finding;
    bool fault = f->severity == SEVERITY_FAULT;
    char *nodes = hostlist_fold(&group->nodes, verbose ? 0 : SUBJECT_WIDTH);
    char *subject =
        describe_subject(f->kind, nodes, group->nodes.count == 1 ? f->peer : NULL, group->hcas);

    page_add(page,
             (struct margin){fault ? "FAULT" : "WARN", MARGIN, fault ? TINT_RED : TINT_YELLOW},
             "%s  %s (open since campaign %d, %.10s%s)", subject, f->message, f->origin, f->since,
             f->excluded ? "; excluded" : "");
    free(subject);
    free(nodes);
}

static void add_findings(struct page *page, const struct fleet_status *status, bool verbose)
{
    struct like_groups groups = {0};
    size_t shown = 0;

    add_to_groups(&groups, status->findings, status->finding_count);
    for (size_t n = 0; n < status->node_count; n++)
        add_to_groups(&groups, status->nodes[n].findings, status->nodes[n].finding_count);
    for (int severity = SEVERITY_FAULT; severity >= SEVERITY_WARNING; severity--)
        for (size_t i = 0; i < groups.count; i++)
            if ((int)groups.items[i].finding->severity == severity &&
                (verbose || shown++ < GROUPS_SHOWN))
                add_group(page, &groups.items[i], verbose);
    if (shown > GROUPS_SHOWN)
        page_add(page, (struct margin){"", MARGIN}, "and %zu more; --verbose shows all",
                 shown - GROUPS_SHOWN);
    if (groups.count)
        page_blank(page);
    for (size_t i = 0; i < groups.count; i++) {
        strings_free(&groups.items[i].nodes);
        free(groups.items[i].hcas);
    }
    free(groups.items);
    string_map_free(&groups.places);
}

static void add_ages(struct buffer *line, const struct status_node *newest,
                     const struct status_node *oldest)
{
    struct figure least = age_of(newest->age_seconds), most = age_of(oldest->age_seconds);

    if (newest->campaign == oldest->campaign)
        buffer_printf(line, "  campaign %d, %s ago", newest->campaign, most.text);
    else
        buffer_printf(line, "  campaigns %d to %d, %s to %s ago", oldest->campaign,
                      newest->campaign, most.text, least.text);
}

static void add_nodes(struct page *page, const struct fleet_status *status,
                      enum present_status wanted, bool verbose)
{
    const struct status_node *newest = NULL, *oldest = NULL;
    struct strings names = {0};
    struct buffer line = {0};
    char *folded;

    for (const struct status_node *n = status->nodes; n < END_OF(status->nodes, status->node_count);
         n++) {
        if (n->status != wanted)
            continue;
        strings_add(&names, n->id);
        if (n->time && (!newest || n->campaign > newest->campaign))
            newest = n;
        if (n->time && (!oldest || n->campaign < oldest->campaign))
            oldest = n;
    }
    folded = hostlist_fold(&names, verbose ? 0 : NAMES_WIDTH);
    if (newest && oldest)
        add_ages(&line, newest, oldest);
    if (names.count)
        page_add(page, (struct margin){present_status_names[wanted], MARGIN}, "%s%s", folded,
                 buffer_text(&line));
    free(folded);
    buffer_free(&line);
    strings_free(&names);
}

static void write_text(const struct fleet_status *status, const struct report_style *style,
                       FILE *out)
{
    struct page page = {.colour = style->colour};

    add_findings(&page, status, style->verbose);
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        add_nodes(&page, status, worst_first[i], style->verbose);
    if (status->node_count == 0)
        page_add(&page, (struct margin){0}, "No %snodes", style->statuses ? "such " : "");
    page_flush(&page, out);
}

static void keep_statuses(struct fleet_status *status, unsigned statuses)
{
    size_t kept = 0;

    for (size_t i = 0; i < status->node_count; i++) {
        if (!statuses || statuses >> status->nodes[i].status & 1)
            status->nodes[kept++] = status->nodes[i];
        else
            schema_free(&status_node_schema, &status->nodes[i]);
    }
    status->node_count = kept;
}

int status_write(struct fleet_status *status, const struct report_style *style, FILE *out,
                 struct error *err)
{
    keep_statuses(status, style->statuses);
    if (style->format == FORMAT_JSON || style->format == FORMAT_CSV) {
        const struct listing listings[] = {
            {"nodes", &status_node_schema, status->nodes, status->node_count, .versioned = true},
            {"findings", &status_finding_schema, status->findings, status->finding_count},
        };

        return report_listings(listings, style->format == FORMAT_CSV ? 1 : COUNT_OF(listings),
                               style, out, err);
    }
    if (style->format == FORMAT_TEXT)
        write_text(status, style, out);
    else if (style->format == FORMAT_PROMETHEUS)
        prometheus_write_status(status, out);
    else if (hostlist_write_status(status, style, out, err) < 0)
        return -1;
    return report_flush(out, err);
}
