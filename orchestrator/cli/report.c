#include "cli/command.h"

int command_report(struct invocation *call)
{
    struct db *db = NULL;
    struct error err;
    int campaign, status = command_open_campaign(call, &db, &campaign);

    if (status == EXIT_PASS &&
        report_campaign(db, campaign, &call->options.style, stdout, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    db_close(db);
    return status;
}
