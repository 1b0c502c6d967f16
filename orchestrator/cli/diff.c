#include "cli/command.h"
#include "report/history.h"
#include "review/review.h"

static int find_campaign(const struct invocation *call, size_t place, struct db **db, int *campaign)
{
    struct invocation one = *call;

    db_close(*db);
    *db = NULL;
    one.operand = call->arguments.operands.items[place];
    return command_open_campaign(&one, db, campaign);
}

static int show(struct db *db, int before, int after, const struct report_style *style)
{
    struct difference difference = {0};
    struct error err;
    int status = query_begin(db, &err);

    if (status == 0)
        status = query_end(db, review_difference(db, before, after, &difference, &err), &err);
    if (status == 0)
        status = history_write_difference(&difference, style, stdout, &err);
    schema_free(&difference_schema, &difference);
    return status < 0 ? command_fail(EXIT_INCOMPLETE, &err) : EXIT_PASS;
}

int command_diff(struct invocation *call)
{
    struct db *db = NULL;
    struct error err;
    int before, after, status;

    if (call->arguments.operands.count != 2) {
        error_set(&err,
                  "diff needs two campaigns, the earlier first; railcheck history lists them");
        return command_fail(EXIT_USAGE, &err);
    }
    status = find_campaign(call, 0, &db, &before);
    if (status == EXIT_PASS)
        status = find_campaign(call, 1, &db, &after);
    if (status == EXIT_PASS)
        status = show(db, before, after, &call->options.style);
    db_close(db);
    return status;
}
