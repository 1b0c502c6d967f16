#include "tests/unit/history/nights.h"

#include <math.h>

#include "cli/rerun.h"
#include "common/random.h"
#include "db/exclusions.h"
#include "db/parent.h"
#include "db/prune.h"

struct night night;
static struct error err;
static uint64_t dice;
static int steps;

int nights_enter(void **state)
{
    if (scratch_enter(state) < 0)
        return -1;
    night = (struct night){.db = sample_open("r.db")};
    dice = 1;
    return 0;
}

int nights_leave(void **state)
{
    sim_destroy(night.sim);
    strings_free(&night.options);
    strings_free(&night.passed_on);
    db_close(night.db);
    return scratch_leave(state);
}

void night_begin(size_t nodes, size_t rails)
{
    sim_destroy(night.sim);
    strings_free(&night.options);
    strings_free(&night.passed_on);
    night = (struct night){sim_create((struct fleet_spec){nodes, rails, .networks = true}),
                           night.db, .parent = UNKNOWN};
    night.sim->settings.fail_on = SEVERITY_FAULT;
    for (size_t n = 0; n < nodes; n++) {
        for (size_t rail = 0; rail <= OFF_RAILS; rail++)
            night.pace[n][rail] = 1;
        for (size_t rail = 0; rail < rails; rail++) {
            card(night.sim, n, rail)->node_guid = xasprintf("b83f:0000:%04zx:%04zx", n, rail);
            card(night.sim, n, rail)->firmware = xstrdup("28.39");
        }
    }
}

void night_begin_rerun(size_t nodes, size_t rails)
{
    struct parent parent;

    night_begin(nodes, rails);
    assert_done(query_find_campaign(night.db, UNKNOWN, &night.parent, &err), &err);
    assert_done(parent_read(night.db, night.parent, &parent, &err), &err);
    roster_free(&night.sim->roster);
    rerun_choose(&parent, &night.sim->settings, &night.sim->roster);
    schema_free(&parent_schema, &parent);
}

static bool plan_rerun(struct invocation *call)
{
    struct rerun_plan plan;
    struct parent parent;
    bool any;

    assert_done(query_find_campaign(night.db, UNKNOWN, &night.parent, &err), &err);
    assert_done(parent_read(night.db, night.parent, &parent, &err), &err);
    any = rerun_plan_make(call, &parent, &plan, &err) == 0 && plan.roster.node_count;
    if (any) {
        roster_free(&night.sim->roster);
        night.sim->roster = plan.roster;
        plan.roster = (struct roster){0};
    }
    rerun_plan_free(&plan);
    schema_free(&parent_schema, &parent);
    return any;
}

bool night_begin_command(size_t nodes, size_t rails, const char *line)
{
    char *copy = xstrdup(line), *rest = copy;
    bool is_rerun = text_equal(strsep(&rest, " "), "rerun"), any = true;
    struct invocation call = {0};
    struct strings words = {0};

    night_begin(nodes, rails);
    for (const char *word; (word = strsep(&rest, " "));)
        if (*word)
            strings_add(&words, word);
    strings_add(&words, NULL);
    assert_done(given_from_arguments(is_rerun ? COMMAND_RERUN : COMMAND_RUN, words.items,
                                     &call.arguments, &err),
                &err);
    assert_done(invocation_settle(&call, NULL, &err), &err);
    if (is_rerun)
        any = plan_rerun(&call);
    night.sim->settings = call.options.settings;
    call.options.settings.hcas = call.options.settings.excluded_hcas = (struct strings){0};
    strings_add_all(&night.options, &call.options.inherited);
    strings_add_all(&night.passed_on, is_rerun ? &call.options.passed_on : &night.options);
    invocation_free(&call);
    strings_free(&words);
    free(copy);
    return any;
}

static double pace_of(const struct measurement_record *m, int side)
{
    size_t node = m->node[side], hca = m->hca[side];

    return night.pace[node][hca == NONE ? OFF_RAILS : night.sim->nodes[node].rail_of[hca]];
}

static void store(void *writer, const struct actions *actions)
{
    struct record *records = xcalloc(actions->record_count, sizeof *records);
    json_t *figures = night.figures ? json_loads(night.figures, 0, NULL) : NULL;

    for (size_t i = 0; i < actions->record_count; i++) {
        struct measurement_record *m = &records[i].measurement;

        records[i] = actions->records[i];
        if (records[i].kind != RECORD_MEASUREMENT)
            continue;
        m->gbps *= fmin(pace_of(m, 0), pace_of(m, 1)) *
                   (1 - night.noise * (double)random_below(&dice, 1000) / 1000);
        m->figures = figures;
    }
    if (!night.killed_after || steps++ < night.killed_after)
        assert_done(writer_store(writer, records, actions->record_count, &err), &err);
    json_decref(figures);
    free(records);
}

int night_run(void)
{
    struct sim *sim = night.sim;
    struct campaign_start start = {night.parent,
                                   NULL,
                                   &sim->roster,
                                   &night.options,
                                   {&night.setting, night.setting.name != NULL},
                                   &night.passed_on};
    struct review review = {.parent = night.parent, &sim->settings, &sim->roster};
    struct writer *writer;

    assert_done(review_recall(night.db, &sim->roster, &err), &err);
    assert_done(writer_create(night.db, &start, &writer, &err), &err);
    sim->on_records = store;
    sim->user = writer;
    steps = 0;
    sim_run(sim);
    review.campaign = writer_campaign(writer);
    review.outcome = sim->outcome;
    night.status = sim->status;
    if (night.killed_after)
        free(sample_sql("r.db", "UPDATE campaigns SET place = 'elsewhere', started = 0"
                                " WHERE finished IS NULL"));
    else
        assert_done(review_campaign(night.db, &review, &night.status, &err), &err);
    writer_destroy(writer);
    return review.campaign;
}

void nights_pass(int count, size_t nodes, size_t rails)
{
    while (count--) {
        night_begin(nodes, rails);
        night_run();
        assert_int_equal(night.status, CAMPAIGN_PASS);
    }
}

char *night_report(int campaign, enum format format, enum node_status status)
{
    struct report_style style = {format, .statuses = 1u << status};
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    assert_done(report_campaign(night.db, campaign, &style, out, &err), &err);
    fclose(out);
    return text;
}

void night_prune(int keep_last)
{
    struct pruning pruning;

    assert_done(prune_campaigns(night.db, &(struct prune_rule){UNKNOWN, keep_last}, &pruning, &err),
                &err);
    schema_free(&pruning_schema, &pruning);
}

void night_exclude(const char *node, const char *hca)
{
    struct exclusion_target target = {xstrdup(node), xstrdup(hca)};
    struct standing_exclusions rows;

    assert_done(exclusions_add(night.db, &target, 1, "ticket 7", &rows, &err), &err);
    schema_free(&standing_exclusions_schema, &rows);
    free(target.node);
    free(target.hca);
}
