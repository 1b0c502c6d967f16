#include "cli/inventory.h"

#include <stdlib.h>

#include "common/number_text.h"
#include "common/user_file.h"
#include "inventory/inventory.h"
#include "lifecycle/gather.h"
#include "lifecycle/output.h"
#include "report/listing.h"

/* It borrows from a node. */
struct row {
    char *id;
    char *address;
    char *user;
    int port;
    char *group;
    char *name;
    char *shape;
    bool partner;
};

enum {
    FIXED_FIELDS = 5
};

static const struct field fields[] = {
    FIELD(struct row, id),    FIELD(struct row, address), FIELD(struct row, user),
    FIELD(struct row, port),  FIELD(struct row, group),   FIELD(struct row, name),
    FIELD(struct row, shape), FIELD(struct row, partner),
};

static struct row row_of(const struct roster_node *node)
{
    return (struct row){
        .id = node->id,
        .address = inventory_says_address(node) ? node->host : NULL,
        .user = node->user,
        .port = node->port ? node->port : UNKNOWN,
        .group = node->group,
        .name = node->name,
        .shape = node->shape,
        .partner = node->partner,
    };
}

/* The fields after the fixed ones appear only where some node has them. */
static struct schema choose_fields(const struct roster *roster, struct field *chosen)
{
    bool used[COUNT_OF(fields) - FIXED_FIELDS] = {0};
    size_t count = 0;

    for (size_t i = 0; i < roster->node_count; i++) {
        used[0] |= roster->nodes[i].name != NULL;
        used[1] |= roster->nodes[i].shape != NULL;
        used[2] |= roster->nodes[i].partner;
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (i < FIXED_FIELDS || used[i - FIXED_FIELDS])
            chosen[count++] = fields[i];
    return (struct schema){sizeof(struct row), chosen, count};
}

static int write_nodes(const struct roster *roster, const char *title,
                       const struct report_style *style, struct error *err)
{
    struct row *rows = xcalloc(roster->node_count, sizeof *rows);
    struct field chosen[COUNT_OF(fields)];
    struct schema schema = choose_fields(roster, chosen);
    struct listing listing = {"nodes", &schema, rows, roster->node_count, .title = title};
    int status;

    for (size_t i = 0; i < roster->node_count; i++)
        rows[i] = row_of(&roster->nodes[i]);
    status = report_listing(&listing, style, stdout, err);
    free(rows);
    return status;
}

int command_inventory(struct invocation *call)
{
    struct roster roster;
    struct error err;
    const char *form;
    char *title;
    int status = EXIT_PASS;

    if (gather_nodes("inventory", call, &roster, &form, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    title = form ? xasprintf("%s; %s was read as: %s", counted(roster.node_count, "node").text,
                             user_file_name(call->operand), form)
                 : xstrdup(counted(roster.node_count, "node").text);
    if (write_nodes(&roster, title, &call->options.style, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    free(title);
    roster_free(&roster);
    return status;
}
