#include "cli/diff.h"

#include <string.h>

#include "history/diff.h"
#include "history/fleets.h"
#include "history/report_file.h"
#include "lifecycle/database.h"
#include "lifecycle/output.h"
#include "report/diff.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

struct comparison {
    struct db *db;        /* NULL between two reports */
    int campaigns[SIDES]; /* UNKNOWN for a report */
    struct fleet_summary summaries[SIDES];
};

/* A report that is named by digits alone is written as ./7. */
static bool is_campaign(const char *operand)
{
    return !operand[strspn(operand, "0123456789")];
}

static int open_side(const struct invocation *call, size_t side, struct comparison *c)
{
    struct invocation one = *call;
    struct error err;

    one.operand = call->arguments.operands.items[side];
    c->campaigns[side] = UNKNOWN;
    if (!is_campaign(one.operand))
        return report_file_read(one.operand, &c->summaries[side], &err) < 0
                   ? command_fail(EXIT_USAGE, &err)
                   : EXIT_PASS;
    db_close(c->db);
    c->db = NULL;
    return database_open_campaign(&one, &c->db, &c->campaigns[side]);
}

static int compare_nodes(struct comparison *c, struct difference *out, struct error *err)
{
    for (size_t side = 0; side < SIDES; side++)
        if (c->campaigns[side] != UNKNOWN &&
            summary_of_campaign(c->db, c->campaigns[side], &c->summaries[side], err) < 0)
            return -1;
    if (c->campaigns[BEFORE] != UNKNOWN && c->campaigns[AFTER] != UNKNOWN)
        return diff_campaigns(c->db, c->campaigns[BEFORE], c->campaigns[AFTER], out, err);
    diff_summaries(&c->summaries[BEFORE], &c->summaries[AFTER], out);
    return 0;
}

static int show(struct comparison *c, const struct report_style *style)
{
    struct difference difference = {0};
    struct strings options = {0};
    struct error err;
    int status = c->db ? query_begin(c->db, &err) : 0;

    if (status == 0)
        status = compare_nodes(c, &difference, &err);
    if (c->db)
        status = query_end(c->db, status, &err);
    if (status == 0) {
        options_bearing_on_figures(&options);
        fleets_add_to_difference(&c->summaries[BEFORE], &c->summaries[AFTER], &options,
                                 &difference);
    }
    for (size_t side = 0; side < SIDES; side++) /* Writing needs their room. */
        summary_free(&c->summaries[side]);
    if (status == 0)
        status = diff_write(&difference, style, stdout, &err);
    strings_free(&options);
    difference_free(&difference);
    return status < 0 ? command_fail(EXIT_INCOMPLETE, &err) : EXIT_PASS;
}

int command_diff(struct invocation *call)
{
    struct comparison c = {0};
    struct error err;
    int status = EXIT_PASS;

    if (call->arguments.operands.count != SIDES) {
        error_set(&err, "diff needs two campaigns or JSON reports, the earlier first; railcheck "
                        "history lists the campaigns");
        return command_fail(EXIT_USAGE, &err);
    }
    for (size_t side = 0; status == EXIT_PASS && side < SIDES; side++)
        status = open_side(call, side, &c);
    if (status == EXIT_PASS)
        status = show(&c, &call->options.style);
    for (size_t side = 0; side < SIDES; side++)
        summary_free(&c.summaries[side]);
    db_close(c.db);
    return status;
}
