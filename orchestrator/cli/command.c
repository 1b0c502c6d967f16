#include "cli/command.h"
#include "common/clock.h"
#include "history/baseline.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int command_fail(enum exit_status status, const struct error *err)
{
    char *safe = text_printable(err->text);

    fprintf(stderr, "railcheck: %s\n", safe);
    free(safe);
    return (int)status;
}

int command_apply_sources(struct invocation *call, const struct given *first, struct error *err)
{
    options_free(&call->options);
    options_init(&call->options);
    call->options.style.colour = call->colour;
    if ((first && options_apply(&call->options, first, err) < 0) ||
        options_apply(&call->options, &call->config, err) < 0)
        return -1;
    return options_apply(&call->options, &call->arguments, err);
}

int command_settle_options(struct invocation *call, const struct given *first, struct error *err)
{
    struct options *options = &call->options;

    if (command_apply_sources(call, first, err) < 0)
        return -1;
    options->settings.started_ms = clock_now_ms();
    if (!options->baseline || text_equal(options->baseline, "none"))
        return 0;
    options_bearing_on_figures(&options->settings.baseline.figure_options);
    if (baseline_read(options->baseline, &options->settings.baseline, err) == 0)
        return 0;
    return error_prefix(err, command_gives(call, "baseline")
                                 ? "--baseline"
                                 : "the parent campaign's --baseline (none takes it back)");
}

bool command_gives(const struct invocation *call, const char *option)
{
    return given_has(&call->arguments, option) || given_has(&call->config, option);
}

int command_installed_path(const char *relative, char **out, struct error *err)
{
    char *self = realpath("/proc/self/exe", NULL);

    if (!self)
        return error_errno(err, errno, "cannot tell where railcheck is installed");
    *strrchr(self, '/') = '\0';
    /* Programs are taken from beside this one, whatever its folder is called. */
    if (text_starts_with(relative, "bin/"))
        *out = xasprintf("%s/%s", self, relative + strlen("bin/"));
    else
        *out = xasprintf("%s/../%s", self, relative);
    free(self);
    return 0;
}

static char *default_db_path(void)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");

    if (data && *data == '/')
        return xasprintf("%s/railcheck/railcheck.db", data);
    return home && *home ? xasprintf("%s/.local/share/railcheck/railcheck.db", home) : NULL;
}

int command_open_db(const struct options *options, enum db_mode mode, struct db **out,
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
    if (status == 0 && mode == DB_CREATE && db_caution(*out)) {
        error_set(err, "%s", db_caution(*out));
        command_fail(EXIT_PASS, err);
    }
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

int command_open_campaign(const struct invocation *call, struct db **db, int *campaign)
{
    int wanted = UNKNOWN;
    struct error err;

    if ((call->operand && parse_campaign(call->operand, &wanted, &err) < 0) ||
        command_open_db(&call->options, DB_EMPTY_IF_NONE, db, &err) < 0)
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
