#include "cli/status.h"

#include <stdlib.h>

#include "common/hostlist.h"
#include "common/string_map.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "model/roster.h"
#include "report/status.h"

/* Puts a node's ID in place of the name that its provider gave it. */
static void resolve(const struct fleet_status *status, struct strings *names)
{
    struct string_map places = {0};

    for (size_t i = 0; i < status->node_count; i++)
        if (status->nodes[i].name)
            string_map_set(&places, status->nodes[i].name, i);
    for (size_t i = 0; i < names->count; i++) {
        size_t place = string_map_get(&places, names->items[i], SIZE_MAX);

        if (place != SIZE_MAX && !status_find(status, names->items[i])) {
            free(names->items[i]);
            names->items[i] = xstrdup(status->nodes[place].id);
        }
    }
    string_map_free(&places);
}

static int follow_ids(struct db *db, const struct fleet_status *status, struct strings *names,
                      struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct status_node *node;

        if (status_follow_id(db, status, names->items[i], &node, err) < 0)
            return -1;
        if (node) {
            free(names->items[i]);
            names->items[i] = xstrdup(node->id);
        }
    }
    return 0;
}

static int show(struct db *db, struct strings *names, const struct options *options,
                struct error *err)
{
    struct fleet_status status = {0};
    int result = query_begin(db, err);

    if (result == 0)
        result = query_end(db, status_read(db, &status, err), err);
    if (result == 0 && options->nodes.added.count) {
        resolve(&status, names);
        result = follow_ids(db, &status, names, err);
        status_select(&status, names);
    }
    if (result == 0)
        result = status_write(&status, &options->style, stdout, err);
    schema_free(&fleet_status_schema, &status);
    return result;
}

static int read_usage(const struct options *options, struct strings *names, struct error *err)
{
    if (!status_has_format(options->style.format))
        return error_set(err, "--format: only a campaign can be shown as %s",
                         format_names[options->style.format]);
    for (size_t i = 0; i < options->nodes.added.count; i++)
        if (hostlist_expand(options->nodes.added.items[i], ROSTER_NODES_MAX, names, err) < 0)
            return error_prefix(err, "-w");
    return 0;
}

int command_status(struct invocation *call)
{
    struct strings names = {0};
    struct db *db = NULL;
    struct error err;
    int status = EXIT_PASS;

    if (read_usage(&call->options, &names, &err) < 0 ||
        database_open(&call->options, DB_EMPTY_IF_NONE, &db, &err) < 0)
        status = command_fail(EXIT_USAGE, &err);
    else if (show(db, &names, &call->options, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    strings_free(&names);
    db_close(db);
    return status;
}
