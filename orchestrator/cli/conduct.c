/* What `run` and `rerun` do once they know their nodes. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/command.h"
#include "runner/runner.h"

enum {
    FILES_PER_NODE = 3, /* the pipes of the system's ssh; libssh2 needs one */
    FILES_BESIDES = 64,
};

static int locate_agents(struct transport_options *login, struct error *err)
{
    if (login->agent_path)
        return 0;
    if (command_installed_path("bin/railcheck-agent", &login->agent_path, err) < 0)
        return -1;
    return command_installed_path("libexec/railcheck", &login->agent_folder, err);
}

static int raise_file_limit(const struct options *options, size_t nodes, struct error *err)
{
    size_t needed = nodes * (options->login.via == VIA_SSH ? FILES_PER_NODE : 1) + FILES_BESIDES;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed)
        return error_set(err,
                         "%zu nodes need %zu open files, and the limit is %llu; raise it "
                         "(ulimit -Hn) or split the inventory",
                         nodes, needed, (unsigned long long)limit.rlim_cur);
    return 0;
}

static int check_choice_of_hcas(const struct settings *settings, struct error *err)
{
    size_t left = 0;

    for (size_t i = 0; i < settings->hcas.count; i++)
        left += !strings_contain(&settings->excluded_hcas, settings->hcas.items[i]);
    if (settings->hcas.count && left == 0)
        return error_set(err, "--exclude-hca leaves none of the HCAs that --hca names");
    return 0;
}

static int recall_history(struct db *db, struct roster *roster, struct error *err)
{
    for (size_t i = 0; i < roster->node_count; i++)
        if (query_ports_in_use(db, roster->nodes[i].id, &roster->nodes[i].worked_before, err) < 0)
            return -1;
    return 0;
}

static int run_and_report(struct runner *runner, struct db *db, struct writer *writer,
                          const struct options *options)
{
    static const enum exit_status exits[] = {
        [CAMPAIGN_PASS] = EXIT_PASS,
        [CAMPAIGN_FAIL] = EXIT_FAIL,
        [CAMPAIGN_INCOMPLETE] = EXIT_INCOMPLETE,
    };
    struct run_outcome outcome;
    struct error err;
    int status;

    if (runner_run(runner, writer, &outcome, &err) < 0)
        command_fail(EXIT_INCOMPLETE, &err);
    status = outcome.signal ? EXIT_SIGNAL + outcome.signal : (int)exits[outcome.status];
    if (command_write_reports(db, writer_campaign(writer), options, &err) < 0)
        return command_fail(status == EXIT_PASS ? EXIT_INCOMPLETE : (enum exit_status)status, &err);
    return status;
}

int command_conduct(struct options *options, struct roster *roster, int parent)
{
    struct campaign_start start = {parent, options->label, roster, &options->inherited};
    struct runner *runner = NULL;
    struct writer *writer = NULL;
    struct db *db = NULL;
    struct error err;
    int status;

    if (check_choice_of_hcas(&options->settings, &err) < 0 ||
        command_check_outputs(options, &err) < 0 ||
        command_apply_shape(options, roster, &err) < 0 ||
        locate_agents(&options->login, &err) < 0 ||
        raise_file_limit(options, roster->node_count, &err) < 0 ||
        runner_create(&options->settings, &options->login, roster, &runner, &err) < 0 ||
        command_open_db(options, DB_CREATE, &db, &err) < 0 ||
        recall_history(db, roster, &err) < 0 || writer_create(db, &start, &writer, &err) < 0)
        status = command_fail(EXIT_USAGE, &err);
    else
        status = run_and_report(runner, db, writer, options);
    runner_destroy(runner);
    writer_destroy(writer);
    db_close(db);
    return status;
}
