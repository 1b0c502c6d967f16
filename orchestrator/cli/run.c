#include "cli/run.h"

#include "lifecycle/gather.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/output.h"

int command_run(struct invocation *call)
{
    struct roster roster;
    struct error err;
    const char *form;
    int status;

    if (gather_nodes("run", call, &roster, &form, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    status = lifecycle_run(call, &roster, UNKNOWN);
    roster_free(&roster);
    return status;
}
