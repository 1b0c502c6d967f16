/* The inventory and the options that name nodes -> a roster. */
#include "cli/command.h"
#include "inventory/inventory.h"

int command_gather_nodes(const struct invocation *call, struct roster *out, struct error *err)
{
    if (!call->operand)
        return error_set(
            err, "run needs an inventory: a file with one node a line, or - for standard input");
    return inventory_read(call->operand, out, err);
}
