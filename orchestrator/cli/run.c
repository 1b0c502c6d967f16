#include "cli/command.h"
#include "inventory/inventory.h"

int command_run(struct invocation *call)
{
    struct roster roster;
    struct error err;
    int status;

    if (!call->operand) {
        error_set(&err,
                  "run needs an inventory: a file with one node a line, or - for standard input");
        return command_fail(EXIT_USAGE, &err);
    }
    if (inventory_read(call->operand, &roster, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = command_conduct(&call->options, &roster, UNKNOWN);
    roster_free(&roster);
    return status;
}
