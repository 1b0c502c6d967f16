#include "cli/exclude.h"

#include "cli/target.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "report/listing.h"

enum verb {
    VERB_LIST,
    VERB_ADD,
    VERB_CLEAR,
};

static const char *const verb_names[] = {"list", "add", "clear", NULL};

static int read_verb(const struct invocation *call, enum verb *out, struct error *err)
{
    size_t count = call->arguments.operands.count;
    int verb = count ? names_find(verb_names, call->operand) : -1;

    if (verb < 0)
        return error_set(err, "exclude takes add NODE[:HCA], clear NODE[:HCA], or list");
    if (verb == VERB_LIST && count > 1)
        return error_set(err, "exclude list does not expect '%.80s'",
                         call->arguments.operands.items[1]);
    if (verb != VERB_LIST && count == 1)
        return error_set(err, "exclude %s needs a NODE or NODE:HCA, such as gpu03:mlx5_1",
                         call->operand);
    if (verb != VERB_ADD && call->options.reason)
        return error_set(err, "--reason goes with exclude add");
    *out = (enum verb)verb;
    return 0;
}

static int show(const struct standing_exclusions *rows, enum verb verb,
                const struct report_style *style, struct error *err)
{
    static const char *const titles[] = {[VERB_ADD] = "Excluded:", [VERB_CLEAR] = "Cleared:"};

    for (size_t i = 0; i < rows->remarks.count; i++)
        output_say("railcheck: %s", rows->remarks.items[i]);
    return report_listing(&(struct listing){"exclusions", &standing_exclusion_schema, rows->items,
                                            rows->count, titles[verb], "No standing exclusions",
                                            .versioned = true},
                          style, stdout, err);
}

static int carry_out(struct db *db, enum verb verb, struct targets *targets,
                     const struct options *options)
{
    const struct exclusion_target *unmatched = NULL;
    struct standing_exclusions rows = {0};
    struct error err;
    int status = targets_resolve(db, targets, &err);

    if (status == 0 && verb == VERB_LIST)
        status = exclusions_list(db, &rows, &err);
    if (status == 0 && verb == VERB_ADD)
        status = exclusions_add(db, targets->items, targets->count, options->reason, &rows, &err);
    if (status == 0 && verb == VERB_CLEAR)
        status = exclusions_clear(db, targets->items, targets->count, &rows, &unmatched, &err);
    if (status == 0)
        status = show(&rows, verb, &options->style, &err);
    schema_free(&standing_exclusions_schema, &rows);
    return status < 0 ? command_fail(unmatched ? EXIT_USAGE : EXIT_INCOMPLETE, &err) : EXIT_PASS;
}

int command_exclude(struct invocation *call)
{
    const struct strings *operands = &call->arguments.operands;
    struct targets targets = {0};
    enum verb verb = VERB_LIST;
    struct db *db = NULL;
    struct error err;
    int status = read_verb(call, &verb, &err);

    for (size_t i = 1; status == 0 && i < operands->count; i++)
        status = targets_parse(operands->items[i], &targets, &err);
    if (status == 0)
        status = database_open(&call->options, verb == VERB_ADD ? DB_CREATE : DB_EMPTY_IF_NONE, &db,
                               &err);
    status =
        status < 0 ? command_fail(EXIT_USAGE, &err) : carry_out(db, verb, &targets, &call->options);
    targets_free(&targets);
    db_close(db);
    return status;
}
