#include "lifecycle/lifecycle.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/stop_signals.h"
#include "history/baseline.h"
#include "history/review.h"
#include "lifecycle/database.h"
#include "lifecycle/dry_run.h"
#include "lifecycle/output.h"
#include "options/in_effect.h"
#include "options/shape.h"
#include "runner/runner.h"

enum {
    EVIDENCE_LINES_MAX = 20,
    WAIT_TOLD_MS = 2000,
    WAIT_MAX_MINUTES = 10,
};

struct lifecycle {
    struct options *options;
    struct roster *roster;
    struct campaign_start start;
    struct db *db;
    struct provisioning provisioning;
    struct runner *runner;
    struct writer *writer;
    struct run_outcome outcome;
    enum campaign_status status;
    bool inherits_baseline;
    bool store_failed;
    bool told_of_wait;
    bool waited_in_vain;
};

static size_t nodes_to_launch(const struct options *options)
{
    return options->provision.launch > 0 ? (size_t)options->provision.launch : 0;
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

/* Finds bad login options before a provider is called. */
static int try_logins(const struct lifecycle *c, struct error *err)
{
    const struct options *options = c->options;
    struct runner *runner = NULL;
    int status = runner_create(&options->settings, &options->login, c->roster, &runner, err);

    runner_destroy(runner);
    return status;
}

/* The parent's /dev/stdin or pipe would now be something else, or make the rerun wait for ever. */
static int read_baseline(const struct lifecycle *c, struct error *err)
{
    const char *path = c->options->baseline;

    if (!path || text_equal(path, "none"))
        return 0;
    options_bearing_on_figures(&c->options->settings.baseline.figure_options);
    if (c->inherits_baseline && file_is_stream(path))
        error_set(err, "%s was a pipe, which cannot be read again; give --baseline anew", path);
    else if (baseline_read(path, &c->options->settings.baseline, err) == 0)
        return 0;
    return error_prefix(err, c->inherits_baseline
                                 ? "the parent campaign's --baseline (none takes it back)"
                                 : "--baseline");
}

static int check_usage(struct lifecycle *c, struct error *err)
{
    struct options *options = c->options;
    size_t nodes = c->roster->node_count + nodes_to_launch(options);

    if (check_choice_of_hcas(&options->settings, err) < 0 || read_baseline(c, err) < 0 ||
        output_check(options, err) < 0 ||
        (options->shape && shape_apply(options, c->roster, err) < 0) ||
        provisioning_prepare_logins(&options->login, nodes, err) < 0 ||
        database_open(options, DB_EMPTY_IF_NONE, &c->db, err) < 0)
        return -1;
    c->provisioning.db = c->db;
    if (provisioning_choose(&c->provisioning, c->roster, err) < 0)
        return -1;
    return c->provisioning.provider || options->dry_run ? try_logins(c, err) : 0;
}

static void list_settings(struct lifecycle *c)
{
    in_effect_list(c->options, c->provisioning.ledger.provider, &c->start.settings);
}

/* What has to wait until all nodes are known. */
static int fit_to_nodes(struct lifecycle *c, struct error *err)
{
    struct options *options = c->options;

    if (shape_apply(options, c->roster, err) < 0 ||
        provisioning_prepare_logins(&options->login, c->roster->node_count, err) < 0 ||
        review_recall(c->db, c->roster, err) < 0)
        return -1;
    list_settings(c); /* The shape may have changed them. */
    if (options->dry_run)
        return 0;
    return runner_create(&options->settings, &options->login, c->roster, &c->runner, err);
}

/* A campaign that has begun has its results to lose, so it waits longer than a command does. */
static bool goes_on_waiting(void *user, int64_t waited_ms)
{
    struct lifecycle *c = user;
    const struct settings *settings = &c->options->settings;

    c->waited_in_vain |=
        waited_ms >= (int64_t)WAIT_MAX_MINUTES * 60000 ||
        (settings->deadline_ms && clock_now_ms() >= settings->started_ms + settings->deadline_ms);
    if (waited_ms >= WAIT_TOLD_MS && !c->told_of_wait) {
        c->told_of_wait = true;
        output_say("railcheck: another program holds database %s; waiting up to %d minutes for it",
                   db_path(c->db), WAIT_MAX_MINUTES);
    }
    return !c->waited_in_vain;
}

/* Until now the database was only read, so that bad usage would not even make it. */
static int store_campaign(struct lifecycle *c, struct error *err)
{
    db_close(c->db);
    c->db = NULL;
    if (database_open(c->options, DB_CREATE, &c->db, err) < 0)
        return -1;
    c->provisioning.db = c->db;
    list_settings(c);
    if (writer_create(c->db, &c->start, &c->writer, err) < 0)
        return -1;
    db_wait_longer(c->db, goes_on_waiting, c);
    return 0;
}

static int note_unproven_vnics(struct lifecycle *c, struct error *err)
{
    const struct settings *settings = &c->options->settings;
    const struct record note = {
        RECORD_NOTE,
        .note = "no packet crossed the secondary VNICs: that takes ping, iperf3 or tcp"};

    if (!c->options->provision.subnet || settings_want(settings, CHECK_PING) ||
        settings_want(settings, CHECK_IPERF3) || settings_want(settings, CHECK_TCP))
        return 0;
    return writer_store(c->writer, &note, 1, err);
}

static int provision(struct lifecycle *c, struct error *err)
{
    if (provisioning_begin(&c->provisioning, writer_campaign(c->writer), err) < 0)
        return -1;
    if (nodes_to_launch(c->options) &&
        (provisioning_launch(&c->provisioning, c->roster, err) < 0 || fit_to_nodes(c, err) < 0 ||
         writer_restart(c->writer, &c->start, err) < 0))
        return -1;
    if (note_unproven_vnics(c, err) < 0)
        return -1;
    return provisioning_equip(&c->provisioning, c->roster, err);
}

static void give_up_storing(struct lifecycle *c, const struct error *why)
{
    c->store_failed = true;
    c->status = CAMPAIGN_INCOMPLETE;
    command_fail(EXIT_INCOMPLETE, why);
    writer_give_up(c->writer, why->text);
}

/* Stores a reason that the core does not know of. */
static void end_incomplete(struct lifecycle *c, struct record why)
{
    struct error err;

    c->outcome.end.incomplete = true;
    if (!c->store_failed && writer_store(c->writer, &why, 1, &err) < 0)
        give_up_storing(c, &err);
}

static void end_with_finding(struct lifecycle *c, char *message, struct strings evidence,
                             const char *advice)
{
    struct finding finding = {SEVERITY_WARNING, FINDING_PROVISION, NONE,           NULL, NONE,
                              message,          evidence,          xstrdup(advice)};

    if (finding.evidence.count > EVIDENCE_LINES_MAX)
        finding.evidence.count = EVIDENCE_LINES_MAX;
    end_incomplete(c, (struct record){RECORD_FINDING, .finding = &finding});
    free(finding.advice);
}

static void measure(struct lifecycle *c)
{
    struct error err;
    bool ready = provision(c, &err) == 0;
    int number = provisioning_signal(&c->provisioning);

    if (number) {
        c->outcome.end.interrupted = true;
        error_set(&err, "the campaign was %s", stop_signal_reason(number));
        end_incomplete(c, (struct record){RECORD_NOTE, .note = err.text});
    } else if (!ready) {
        end_with_finding(c, err.text, (struct strings){0}, "mend that, and run again");
    } else if (runner_run(c->runner, c->writer, &c->outcome, &err) < 0) {
        give_up_storing(c, &err);
    }
}

static void undo(struct lifecycle *c)
{
    struct strings left = {0};
    char message[] = "not all that the campaign made could be undone";
    struct error advice;

    provisioning_end(&c->provisioning, &left);
    error_set(&advice, "railcheck cleanup %d", writer_campaign(c->writer));
    if (left.count)
        end_with_finding(c, message, left, advice.text);
    strings_free(&left);
    if (!c->outcome.signal)
        c->outcome.signal = provisioning_signal(&c->provisioning);
    provisioning_free(&c->provisioning);
}

/* After the undoing, since a long history takes time, and launched nodes cost money. */
static void review(struct lifecycle *c)
{
    struct review review = {writer_campaign(c->writer), c->start.parent, &c->options->settings,
                            c->roster, c->outcome.end};
    struct error err;

    review.outcome.incomplete |= c->outcome.signal != 0;
    if (!c->store_failed && review_campaign(c->db, &review, &c->status, &err) < 0)
        give_up_storing(c, &err);
}

static int report(const struct lifecycle *c)
{
    static const enum exit_status exits[] = {
        [CAMPAIGN_PASS] = EXIT_PASS,
        [CAMPAIGN_FAIL] = EXIT_FAIL,
        [CAMPAIGN_INCOMPLETE] = EXIT_INCOMPLETE,
    };
    int status = c->outcome.signal ? EXIT_SIGNAL + c->outcome.signal : (int)exits[c->status];
    struct error err;

    if (output_write_reports(c->db, writer_campaign(c->writer), c->options, &err) < 0)
        return command_fail(status == EXIT_PASS ? EXIT_INCOMPLETE : (enum exit_status)status, &err);
    return status;
}

static int describe(struct lifecycle *c)
{
    int number = provisioning_signal(&c->provisioning);

    return number ? EXIT_SIGNAL + number : dry_run_describe(&c->provisioning, c->roster);
}

static int go_through(struct lifecycle *c)
{
    bool dry = c->options->dry_run;
    struct error err;

    if (check_usage(c, &err) < 0 || provisioning_resolve(&c->provisioning, c->roster, &err) < 0 ||
        ((dry || !nodes_to_launch(c->options)) && fit_to_nodes(c, &err) < 0) ||
        (!dry && store_campaign(c, &err) < 0))
        return command_fail(EXIT_USAGE, &err);
    if (dry)
        return describe(c);
    measure(c);
    undo(c);
    review(c);
    return report(c);
}

int lifecycle_run(struct invocation *call, struct roster *roster, int parent)
{
    struct options *options = &call->options;
    struct lifecycle c = {options,
                          roster,
                          {parent, options->label, roster, &options->inherited,
                           .passed_on = parent == UNKNOWN ? NULL : &options->passed_on},
                          .provisioning = {options, .parent = parent, .claims = -1},
                          .inherits_baseline = !invocation_gives(call, "baseline")};
    int status = go_through(&c);

    runner_destroy(c.runner);
    provisioning_free(&c.provisioning);
    writer_destroy(c.writer);
    in_effect_free(&c.start.settings);
    baseline_free(&options->settings.baseline);
    db_close(c.db);
    return status;
}
