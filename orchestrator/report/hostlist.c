#include "report/hostlist.h"

#include <stdlib.h>
#include <string.h>

#include "common/hostlist.h"

#define ALPHANUMERIC "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Anything else could be read as a range, as two names, as an option or by the shell. */
static bool is_plain(const char *name)
{
    return strspn(name, ALPHANUMERIC "_:/") > 0 && !name[strspn(name, ALPHANUMERIC "_:/.-@%+")];
}

static int write_names(struct strings *names, FILE *out, struct error *err)
{
    char *folded;

    for (size_t i = 0; i < names->count; i++)
        if (!is_plain(names->items[i]))
            return error_set(err,
                             "a hostlist cannot hold the node '%.200s', since it would be read as "
                             "something else; use --format json or csv",
                             names->items[i]);
    if (names->count == 0) /* Not even a newline, so that `test -s` and `xargs -r` see nothing. */
        return 0;
    folded = hostlist_fold(names, 0);
    fprintf(out, "%s\n", folded);
    free(folded);
    return 0;
}

/* People return nodes to service on `good`, so it is held against all that is known now. */
static bool is_held_back(const struct status_node *known, int campaign)
{
    return known && (known->faults || known->exclusions ||
                     (known->campaign >= campaign && known->status != PRESENT_GOOD &&
                      known->status != PRESENT_DEGRADED));
}

int hostlist_write_campaign(const struct report *report, const struct campaign_rows *rows,
                            struct error *err)
{
    unsigned statuses = report->style->statuses ? report->style->statuses : 1u << NODE_BAD;
    struct fleet_status now = {0};
    struct strings names = {0};
    int status = statuses >> NODE_GOOD & 1 ? status_read(report->db, &now, err) : 0;

    for (const struct node_row *n = rows->nodes;
         !status && n < END_OF(rows->nodes, rows->node_count); n++) {
        const struct status_node *known = NULL;

        if (n->partner || !(statuses >> n->status & 1) ||
            (n->status == NODE_GOOD && !rows->campaign.finished)) /* It is not fully judged. */
            continue;
        if (n->status == NODE_GOOD)
            status = status_follow_id(report->db, &now, n->id, &known, err);
        if (!is_held_back(known, rows->campaign.id))
            strings_add(&names, n->id);
    }
    if (status == 0)
        status = write_names(&names, report->out, err);
    strings_free(&names);
    schema_free(&fleet_status_schema, &now);
    return status;
}

int hostlist_write_status(const struct fleet_status *status, const struct report_style *style,
                          FILE *out, struct error *err)
{
    struct strings names = {0};
    int result;

    for (size_t i = 0; i < status->node_count; i++)
        if (style->statuses || status->nodes[i].status == PRESENT_BAD)
            strings_add(&names, status->nodes[i].id);
    result = write_names(&names, out, err);
    strings_free(&names);
    return result;
}
