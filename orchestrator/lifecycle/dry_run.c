#include "lifecycle/dry_run.h"

#include <stdlib.h>

#include "common/number_text.h"
#include "lifecycle/output.h"
#include "report/listing.h"

/* It borrows from the roster. */
struct planned_node {
    char *id;
    char *address;
    char *user;
    int port;
    char *shape;
    char *group;
    enum plan {
        PLAN_TEST,
        PLAN_PARTNER,
        PLAN_EXCLUDED,
        PLAN_ERROR
    } plan;
    char *error;
};

static const char *const plan_names[] = {"test", "partner", "excluded", "error", NULL};
static const struct field node_fields[] = {
    FIELD(struct planned_node, id),
    FIELD(struct planned_node, address),
    FIELD(struct planned_node, user),
    FIELD(struct planned_node, port),
    FIELD(struct planned_node, shape),
    FIELD(struct planned_node, group),
    ENUM_FIELD(struct planned_node, plan, plan_names),
    FIELD(struct planned_node, error),
};
static const struct schema node_schema = SCHEMA(struct planned_node, node_fields);

struct step {
    char *step;
    char *detail;
};

static const struct field step_fields[] = {FIELD(struct step, step), FIELD(struct step, detail)};
static const struct schema step_schema = SCHEMA(struct step, step_fields);

struct steps {
    struct step *items;
    size_t count;
};

/* Takes over `detail`. */
static void add_step(struct steps *steps, const char *step, char *detail)
{
    *APPEND(steps->items, steps->count) = (struct step){xstrdup(step), detail};
}

static char *list_checks(const struct settings *settings)
{
    struct strings names = {0};
    char *text;

    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (settings_want(settings, check))
            strings_add(&names, check_names[check]);
    text = strings_join(&names, ", ");
    strings_free(&names);
    return text;
}

static void plan_steps(const struct provisioning *p, size_t nodes, struct steps *out)
{
    const struct provision_request *request = &p->options->provision;

    if (request->launch > 0) {
        add_step(out, "launch", xasprintf("%d nodes, by %s", request->launch, p->ledger.provider));
        nodes += (size_t)request->launch;
    }
    if (request->subnet)
        add_step(out, "attach",
                 xasprintf("a VNIC in %s to each node that has none, by %s", request->subnet,
                           p->ledger.provider));
    add_step(out, "log in", xasprintf("to %s", counted(nodes, "node").text));
    if (request->subnet)
        add_step(out, "configure", xstrdup("each VNIC that lacks its address, as root"));
    add_step(out, "check", list_checks(&p->options->settings));
    if (request->keep)
        add_step(out, "keep", xstrdup("all of it, until railcheck cleanup"));
    if (!request->keep && request->subnet)
        add_step(out, "detach", xstrdup("the VNICs that were attached"));
    if (!request->keep && request->launch > 0)
        add_step(out, "release", xstrdup("the launched nodes"));
}

static struct planned_node plan_node(const struct roster_node *node, const struct options *options)
{
    int port = node->port ? node->port : options->login.port;
    struct planned_node planned = {node->id,
                                   node->host,
                                   node->user ? node->user : options->login.user,
                                   port ? port : UNKNOWN,
                                   node->shape,
                                   node->group};

    if (node->provision_error)
        return (struct planned_node){node->id, .port = UNKNOWN, .plan = PLAN_ERROR,
                                     .error = node->provision_error};
    if (!roster_node_is_visited(node, &options->settings))
        planned.plan = PLAN_EXCLUDED;
    else if (node->partner || node->spare)
        planned.plan = PLAN_PARTNER;
    return planned;
}

static int write_plan(const struct planned_node *nodes, size_t count, const struct steps *steps,
                      struct report_style style, struct error *err)
{
    const struct listing listings[] = {
        {"nodes", &node_schema, nodes, count},
        {"steps", &step_schema, steps->items, steps->count, "A run would:"},
    };

    if (style.format != FORMAT_JSON && style.format != FORMAT_CSV)
        style.format = FORMAT_TEXT;
    return report_listings(listings, COUNT_OF(listings), &style, stdout, err);
}

int dry_run_describe(const struct provisioning *p, const struct roster *roster)
{
    struct planned_node *nodes = xcalloc(roster->node_count, sizeof *nodes);
    struct steps steps = {0};
    size_t visited = 0;
    struct error err;
    int status = EXIT_PASS;

    for (size_t i = 0; i < roster->node_count; i++) {
        nodes[i] = plan_node(&roster->nodes[i], p->options);
        visited += nodes[i].plan == PLAN_TEST || nodes[i].plan == PLAN_PARTNER;
        status = nodes[i].error ? EXIT_INCOMPLETE : status;
    }
    plan_steps(p, visited, &steps);
    if (write_plan(nodes, roster->node_count, &steps, p->options->style, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    for (size_t i = 0; i < steps.count; i++)
        schema_free(&step_schema, &steps.items[i]);
    free(steps.items);
    free(nodes);
    return status;
}
