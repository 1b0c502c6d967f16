#include "cli/command.h"

int command_history(struct invocation *call)
{
    struct error err;
    struct db *db;
    int status = EXIT_PASS;

    if (command_open_db(&call->options, DB_EMPTY_IF_NONE, &db, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    if (report_history(db, &call->options.filter, &call->options.style, stdout, &err) < 0)
        status = command_fail(EXIT_INCOMPLETE, &err);
    db_close(db);
    return status;
}
