#include <stdlib.h>

#include "cli/command.h"
#include "cli/schedulers.h"
#include "db/parent.h"

/* Whether `a` sets an option that changes a rail's figure otherwise than `b` does. */
static bool changes_figures(const struct strings *a, const struct strings *b)
{
    static const char *const names[] = {
        "size=", "memory=", "qps=", "rails=", "hca=", "exclude-hca="};

    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (text_starts_with(a->items[i], names[j]) && !strings_contain(b, a->items[i]))
                return true;
    return false;
}

static int rerun_parent(struct invocation *call, struct db *db, int campaign,
                        const struct parent *parent)
{
    struct given stored = {0};
    struct roster roster;
    struct error err;
    int status = EXIT_PASS;

    if (given_from_stored(&parent->options, &stored, &err) < 0 ||
        command_settle_options(call, &stored, &err) < 0) {
        given_free(&stored);
        return command_fail(EXIT_USAGE, &err);
    }
    rerun_choose(parent, &call->options.settings, &roster);
    if (roster.median_count && changes_figures(&call->options.inherited, &parent->options)) {
        fprintf(stderr, "with these options the figures cannot be held against campaign %d's\n",
                campaign);
        while (roster.median_count)
            free(roster.medians[--roster.median_count].product);
    }
    if (roster.node_count &&
        schedulers_place_nodes(&call->options, STRAYS_UNREACHABLE, &roster, &err) < 0) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (roster.node_count) {
        status = command_conduct(&call->options, &roster, campaign);
    } else {
        fprintf(stderr, "nothing to run again: every node of campaign %d is good\n", campaign);
        if (command_write_reports(db, campaign, &call->options, &err) < 0)
            status = command_fail(EXIT_INCOMPLETE, &err);
    }
    given_free(&stored);
    roster_free(&roster);
    return status;
}

int command_rerun(struct invocation *call)
{
    struct parent parent = {0};
    struct db *db = NULL;
    struct error err;
    int campaign, status = command_open_campaign(call, &db, &campaign);

    if (status == EXIT_PASS)
        status = parent_read(db, campaign, &parent, &err) < 0
                     ? command_fail(EXIT_INCOMPLETE, &err)
                     : rerun_parent(call, db, campaign, &parent);
    schema_free(&parent_schema, &parent);
    db_close(db);
    return status;
}
