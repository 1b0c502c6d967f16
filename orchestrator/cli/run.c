#include "cli/command.h"

int command_run(struct invocation *call)
{
    struct roster roster;
    struct error err;
    int status;

    if (command_gather_nodes(call, &roster, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = command_conduct(&call->options, &roster, UNKNOWN);
    roster_free(&roster);
    return status;
}
