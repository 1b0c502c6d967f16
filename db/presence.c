#include "db/presence.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "db/sql.h"

/* Where a process ID means one process: containers may share a host's name, and not its IDs. */
static char *this_place(void)
{
    char host[HOST_NAME_MAX + 1] = "", space[64] = "";

    if (gethostname(host, sizeof host - 1) < 0 ||
        readlink("/proc/self/ns/pid", space, sizeof space - 1) < 0)
        return NULL;
    return xasprintf("%s %s", host, space);
}

int presence_claim(struct db *db, int campaign, struct error *err)
{
    char *place = this_place();
    int status = sql_run(db, "UPDATE campaigns SET place = ?, pid = ? WHERE id = ?",
                         VALUES(TEXT(place), INTEGER(getpid()), INTEGER(campaign)), err);

    free(place);
    return status;
}

int presence_check(struct db *db, int campaign, bool *running, struct error *err)
{
    char *place = this_place();
    int64_t pid; /* 0 for one that is taken to be running */
    int status = sql_integer(db,
                             "SELECT CASE WHEN place = ?1 THEN pid"
                             " WHEN started > strftime('%s', 'now', '-7 days') + 0 THEN 0 END"
                             " FROM campaigns WHERE id = ?2 AND finished IS NULL",
                             VALUES(TEXT(place), INTEGER(campaign)), &pid, err);

    *running = pid == 0 || (pid > 0 && (kill((pid_t)pid, 0) == 0 || errno == EPERM));
    free(place);
    return status;
}
