#include "lifecycle/database.h"

#include <limits.h>
#include <stdlib.h>

#include "lifecycle/output.h"

static char *default_db_path(void)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

    if (data && *data == '/')
        return xasprintf("%s/railcheck/railcheck.db", data);
    return home && *home ? xasprintf("%s/.local/share/railcheck/railcheck.db", home) : NULL;
}

int database_open(const struct options *options, enum db_mode mode, struct db **out,
                  struct error *err)
{
    const char *named = options->db ? options->db : getenv("RAILCHECK_DB");
    bool by_default = !options->db && !(named && *named);
    char *path = by_default ? default_db_path() : xstrdup(named);
    int status;

    if (!path)
        return error_set(err, "HOME is not set, so name the database with --db or RAILCHECK_DB");
    /* It holds what sudo read on the nodes. A file that is named may be meant for a team. */
    status =
        by_default && db_make_private(path, mode, err) < 0 ? -1 : db_open(path, mode, out, err);
    free(path);
    if (status == 0 && mode == DB_CREATE && db_caution(*out))
        output_say("railcheck: %s", db_caution(*out));
    return status;
}

static int parse_campaign(const char *text, int *out, struct error *err)
{
    char *end;
    long number = strtol(text, &end, 10);

    if (*end || number < 1 || number > INT_MAX)
        return error_set(err, "'%.80s' is not a campaign's number; railcheck history lists them",
                         text);
    *out = (int)number;
    return 0;
}

int database_open_campaign(const struct invocation *call, struct db **db, int *campaign)
{
    int wanted = UNKNOWN;
    struct error err;

    if ((call->operand && parse_campaign(call->operand, &wanted, &err) < 0) ||
        database_open(&call->options, DB_EMPTY_IF_NONE, db, &err) < 0)
        return command_fail(EXIT_USAGE, &err);
    if (query_find_campaign(*db, wanted, campaign, &err) < 0)
        return command_fail(EXIT_INCOMPLETE, &err);
    if (*campaign != UNKNOWN)
        return EXIT_PASS;
    if (wanted == UNKNOWN)
        error_set(&err,
                  "%s has no campaigns; start one with railcheck run, or name another file "
                  "with --db",
                  db_path(*db));
    else
        error_set(&err, "%s has no campaign %d; railcheck history lists them", db_path(*db),
                  wanted);
    return command_fail(EXIT_USAGE, &err);
}
