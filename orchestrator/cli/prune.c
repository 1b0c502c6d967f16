#include "cli/prune.h"

#include <string.h>
#include <time.h>

#include "common/number_text.h"
#include "common/time_span.h"
#include "db/prune.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "report/listing.h"

/* "6m" is minutes everywhere else. Here, one who meant months would lose all history. */
static bool may_mean_months(const char *time)
{
    const char *unit = time ? time + strspn(time, "0123456789 ") : NULL;

    return text_equal(unit, "m") || text_equal(unit, "m ago");
}

static int make_rule(const struct options *options, struct prune_rule *out, struct error *err)
{
    struct time_span before = {UNKNOWN};

    if (!options->prune.before && options->prune.keep_last == UNKNOWN)
        return error_set(err, "prune needs --before DATE, --keep-last N, or both");
    if (may_mean_months(options->prune.before))
        return error_set(err, "--before: m may be minutes or months; write min or mo");
    if (options->prune.before &&
        time_span_parse(options->prune.before, time(NULL), &before, err) < 0)
        return error_prefix(err, "--before");
    *out = (struct prune_rule){before.first_s, options->prune.keep_last, options->dry_run};
    return 0;
}

static void sum_up(const struct pruning *pruning, const struct prune_rule *rule)
{
    size_t count = 0;

    for (size_t i = 0; i < pruning->row_count; i++)
        count += pruning->rows[i].pruned;
    if (rule->dry_run)
        fprintf(stderr, "%s would be deleted; nothing was changed\n",
                counted(count, "campaign").text);
    else if (pruning->deferred)
        fprintf(stderr, "deleted %s; the file will shrink at a prune with no campaign running\n",
                counted(count, "campaign").text);
    else
        fprintf(stderr, "deleted %s; the file went from %s to %s MB\n",
                counted(count, "campaign").text, figure((double)pruning->bytes_before / 1e6).text,
                figure((double)pruning->bytes_after / 1e6).text);
}

int command_prune(struct invocation *call)
{
    struct prune_rule rule = {0};
    struct pruning pruning;
    struct error err;
    struct db *db;
    int status;

    if (make_rule(&call->options, &rule, &err) < 0 ||
        database_open(&call->options, DB_EMPTY_IF_NONE, &db, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = prune_campaigns(db, &rule, &pruning, &err);
    if (status == 0)
        status = report_listing(&(struct listing){"campaigns", &prune_row_schema, pruning.rows,
                                                  pruning.row_count, .versioned = true},
                                &call->options.style, stdout, &err);
    if (status == 0)
        sum_up(&pruning, &rule);
    schema_free(&pruning_schema, &pruning);
    db_close(db);
    return status < 0 ? command_fail(EXIT_INCOMPLETE, &err) : EXIT_PASS;
}
