#include "cli/close.h"

#include <string.h>

#include "cli/target.h"
#include "db/status.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "report/listing.h"

static int read_usage(const struct invocation *call, struct targets *out, struct error *err)
{
    const struct strings *operands = &call->arguments.operands;
    const char *reason = call->options.reason;

    if (operands->count == 0)
        return error_set(err, "close needs a NODE or NODE:HCA, such as gpu03:mlx5_1");
    if (!reason || !reason[strspn(reason, " \t\n")])
        return error_set(err, "close needs --reason TEXT, which history keeps");
    for (size_t i = 0; i < operands->count; i++)
        if (targets_parse(operands->items[i], out, err) < 0)
            return -1;
    return 0;
}

static int close_targets(struct db *db, struct targets *targets, const struct options *options,
                         struct error *err)
{
    struct closures closed = {0};
    int status = targets_resolve(db, targets, err);

    if (status == 0)
        status = closures_add(db, targets->items, targets->count, options->reason, &closed, err);
    if (status == 0)
        status = report_listing(
            &(struct listing){"closures", &closure_schema, closed.items, closed.count, "Closed:",
                              "No such finding is open; railcheck status shows those that are",
                              .versioned = true},
            &options->style, stdout, err);
    schema_free(&closures_schema, &closed);
    return status;
}

int command_close(struct invocation *call)
{
    struct targets targets = {0};
    struct db *db = NULL;
    struct error err;
    int status = EXIT_PASS;

    if (read_usage(call, &targets, &err) < 0 ||
        database_open(&call->options, DB_EMPTY_IF_NONE, &db, &err) < 0)
        status = command_fail(EXIT_USAGE, &err);
    else if (close_targets(db, &targets, &call->options, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    targets_free(&targets);
    db_close(db);
    return status;
}
