#include "cli/command.h"

int command_report(struct invocation *call)
{
    struct db *db = NULL;
    struct error err;
    int campaign, status;

    if (command_check_outputs(&call->options, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = command_open_campaign(call, &db, &campaign);
    if (status == EXIT_PASS && command_write_reports(db, campaign, &call->options, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    db_close(db);
    return status;
}
