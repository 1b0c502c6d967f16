#include <stdlib.h>

#include "cli/rerun_nodes.h"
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

/* Whether the call gives an option that bears on the verdict, with a value that is new. */
static bool asks_anew(const struct given *given, const struct strings *stored)
{
    static const char *const names[] = {"baseline", "shape", "secondary-vnic", NULL};
    static const char *const not_of_verdict[] = {"force",      "deadline",  "timeout",
                                                 "wait-ready", "max-pairs", "test-excluded",
                                                 "daemons",    NULL};
    bool any = false;

    for (const struct setting *s = given->settings; s < given->settings + given->count; s++) {
        char *entry = xasprintf("%s=%s", s->spec->name, s->value);
        bool is_setting =
            s->spec->offset - offsetof(struct options, settings) < sizeof(struct settings);

        any |= (is_setting || names_find(names, s->spec->name) >= 0) &&
               names_find(not_of_verdict, s->spec->name) < 0 && !strings_contain(stored, entry);
        free(entry);
    }
    return any;
}

static int inherit_options(struct invocation *call, struct parent *parent, struct error *err)
{
    struct given stored = {0};
    int status = 0;

    /* Leave to load nodes that are in use is given for the jobs of that hour. */
    options_forget(&parent->options, "force");
    parent->outdated =
        asks_anew(&call->arguments, &parent->options) || asks_anew(&call->config, &parent->options);
    if ((command_gives(call, "shape") && command_forget_shape(&parent->options, err) < 0) ||
        given_from_stored(&parent->options, &stored, err) < 0 ||
        command_settle_options(call, &stored, err) < 0)
        status = -1;
    given_free(&stored);
    return status < 0 ? -1 : command_check_outputs(&call->options, err);
}

static void forget_medians(struct roster *roster, int campaign)
{
    if (roster->median_count)
        fprintf(stderr, "with these options the figures cannot be held against campaign %d's\n",
                campaign);
    while (roster->median_count)
        free(roster->medians[--roster->median_count].product);
}

static int show_parent(const struct options *options, struct db *db, int campaign)
{
    struct error err;

    fprintf(stderr, "nothing to run again: every node of campaign %d is good\n", campaign);
    if (options->dry_run || command_write_reports(db, campaign, options, &err) == 0)
        return EXIT_PASS;
    return command_fail(EXIT_INCOMPLETE, &err);
}

static int rerun_parent(struct invocation *call, struct db *db, int campaign, struct parent *parent)
{
    struct roster roster = {0};
    struct error err;
    int status;

    if (inherit_options(call, parent, &err) < 0 ||
        rerun_gather_nodes(call, parent, &roster, &err) < 0 ||
        (roster.node_count &&
         schedulers_place_nodes(&call->options, STRAYS_UNREACHABLE, &roster, &err) < 0)) {
        status = command_fail(EXIT_USAGE, &err);
    } else if (roster.node_count) {
        if (changes_figures(&call->options.inherited, &parent->options))
            forget_medians(&roster, campaign);
        status = command_conduct(&call->options, &roster, campaign);
    } else {
        status = show_parent(&call->options, db, campaign);
    }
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
