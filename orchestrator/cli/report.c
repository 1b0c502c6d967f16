#include "cli/report.h"

#include "lifecycle/database.h"
#include "lifecycle/output.h"

int command_report(struct invocation *call)
{
    struct db *db = NULL;
    struct error err;
    int campaign, status;

    if (output_check(&call->options, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = database_open_campaign(call, &db, &campaign);
    if (status == EXIT_PASS && output_write_reports(db, campaign, &call->options, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    db_close(db);
    return status;
}
