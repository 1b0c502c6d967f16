#include "cli/history.h"

#include <time.h>

#include "common/time_span.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "report/history.h"

static int settle_times(struct history_filter *filter, struct error *err)
{
    struct time_span since = {0}, until = {0};

    if (filter->since && time_span_parse(filter->since, time(NULL), &since, err) < 0)
        return error_prefix(err, "--since");
    if (filter->until && time_span_parse(filter->until, time(NULL), &until, err) < 0)
        return error_prefix(err, "--until");
    filter->since_s = since.first_s;
    filter->until_s = until.last_s;
    if (filter->until && filter->since_s > filter->until_s)
        return error_set(err, "--since %.80s is later than --until %.80s", filter->since,
                         filter->until);
    return 0;
}

static int check_status(const struct history_filter *filter, struct error *err)
{
    bool measurements = history_is_of_measurements(filter);

    if (filter->worst && (filter->status || filter->checks))
        return error_set(err, "--worst ranks verdicts, and takes neither --status nor --check");
    if (!filter->status ||
        names_find(measurements ? measurement_status_names : campaign_status_names,
                   filter->status) >= 0)
        return 0;
    return error_set(err, "--status: '%.80s' is not that of a %s", filter->status,
                     measurements ? "measurement: pass, fail or skipped"
                                  : "campaign: pass, fail or incomplete");
}

int command_history(struct invocation *call)
{
    struct history_filter *filter = &call->options.filter;
    struct error err;
    struct db *db;
    bool at_limit;
    int status = EXIT_PASS;

    filter->terse = call->options.style.format == FORMAT_TEXT;
    if (settle_times(filter, &err) < 0 || check_status(filter, &err) < 0 ||
        database_open(&call->options, DB_EMPTY_IF_NONE, &db, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    if (history_write(db, filter, &call->options.style, stdout, &at_limit, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    else if (at_limit && !invocation_gives(call, "limit"))
        fprintf(stderr, "note: only %d rows are shown, and there may be more; --limit N shows N\n",
                filter->limit);
    db_close(db);
    return status;
}
