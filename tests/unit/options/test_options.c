#include <math.h>
#include <sys/stat.h>

#include "options/inheritance.h"
#include "tests/unit/protocol/scratch.h"

static struct invocation call;
static struct error err;

static int leave(void **state)
{
    invocation_free(&call);
    return scratch_leave(state);
}

static struct strings split(const char *line)
{
    char *copy = xstrdup(line), *rest;
    struct strings words = {0};

    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        strings_add(&words, word);
    free(copy);
    return words;
}

/* Settles a rerun's options. `config` is the text of etc/conf, or NULL. */
static int settle(const char *parent, const char *config, const char *arguments)
{
    struct strings words = split(arguments), stored = split(parent);
    struct given first = {0};
    char *path;
    bool failed;

    invocation_free(&call);
    strings_add(&words, NULL);
    mkdir("etc", 0700);
    scratch_write("etc/conf", config ? config : "");
    path = realpath("etc/conf", NULL);
    failed = given_from_stored(&stored, &first, &err) < 0 ||
             given_from_config(COMMAND_RERUN, path, &call.config, &err) < 0 ||
             given_from_arguments(COMMAND_RERUN, words.items, &call.arguments, &err) < 0 ||
             invocation_settle(&call, &first, &err) < 0;
    given_free(&first);
    strings_free(&words);
    strings_free(&stored);
    free(path);
    return failed ? -1 : 0;
}

static void the_defaults_are_the_documented_ones(void **state)
{
    const struct settings *s = &call.options.settings;

    (void)state;
    assert_int_equal(settle("", NULL, ""), 0);
    assert_true(s->attempts == 3 && s->rails == UNKNOWN && s->select == SELECT_FIRST);
    assert_true(isnan(s->min_gbps) && s->min_ratio == 0.75 && s->size_bytes == 16 << 20);
    assert_true(s->timeout_ms == 600000 && call.options.login.connect_timeout_ms == 20000);
    assert_true(call.options.login.fanout == 64 && call.options.login.port == 0);
    assert_true(settings_want(s, CHECK_RDMA) && !settings_want(s, CHECK_TCP));
}

static void the_command_line_beats_the_config_which_beats_the_parent(void **state)
{
    const struct settings *s = &call.options.settings;

    (void)state;
    assert_int_equal(settle("rails=1 attempts=1 seed=1 hca=a,b exclude-hca=x",
                            "attempts = 2\nseed = 2\nhca = c\nformat = json",
                            "--seed 3 --exclude-hca="),
                     0);
    assert_true(s->rails == 1 && s->attempts == 2 && s->seed == 3 && s->excluded_hcas.count == 0);
    assert_taken(strings_join(&s->hcas, " "), "c");
    assert_taken(strings_join(&call.options.inherited, " "),
                 "rails=1 attempts=2 hca=c seed=3 exclude-hca=");
}

static void hcas_are_read_as_reports_fold_them(void **state)
{
    const struct settings *s = &call.options.settings;

    (void)state;
    assert_int_equal(settle("", "exclude-hca = mlx5_0:[1-2], mlx5_[3,5]:3",
                            "--hca mlx5_[1-3,10],mlx5_0:3,rocep[08-09]s0"),
                     0);
    assert_taken(strings_join(&s->hcas, " "),
                 "mlx5_1 mlx5_2 mlx5_3 mlx5_10 mlx5_0:3 rocep08s0 rocep09s0");
    assert_taken(strings_join(&s->excluded_hcas, " "), "mlx5_0:1 mlx5_0:2 mlx5_3:3 mlx5_5:3");
}

static void values_take_units_and_lists_add_up(void **state)
{
    const struct settings *s = &call.options.settings;

    (void)state;
    assert_int_equal(settle("", NULL,
                            "7 --size=8k --duration 0.25s --pkey 8001 -p2222 -l ann -v --size 1.5M "
                            "--hca a,,b --hca c:2 --checks rdma,tcp -- --rails"),
                     0);
    assert_true(s->size_bytes == 3 << 19 && s->duration_ms == 250 && s->pkey == 0x8001);
    assert_true(call.options.login.port == 2222 && call.options.style.verbose);
    assert_string_equal(call.options.login.user, "ann");
    assert_taken(strings_join(&s->hcas, " "), "a b c:2");
    assert_int_equal(s->checks, 1u << CHECK_RDMA | 1u << CHECK_TCP);
    assert_taken(strings_join(&call.arguments.operands, " "), "7 --rails");
}

static void assert_checks(const char *arguments, const char *wanted)
{
    const struct settings *s = &call.options.settings;
    struct strings names = {0};

    assert_int_equal(settle("checks=ucx", NULL, arguments), 0);
    for (enum check check = 0; check < CHECK_COUNT; check++)
        if (settings_want(s, check))
            strings_addf(&names, "%s%s", check_names[check], settings_require(s, check) ? "!" : "");
    assert_taken(strings_join(&names, " "), wanted);
    strings_free(&names);
}

static void signs_change_the_default_checks_and_what_is_added_is_required(void **state)
{
    (void)state;
    assert_checks("", "ucx!");
    assert_checks("--checks=", "links tools rdma ping iperf3");
    assert_checks("--checks -iperf3", "links tools rdma ping");
    assert_checks("--checks +TCP,-iperf3 --checks +tools", "links tools! rdma ping tcp!");
    assert_checks("--checks +tcp,-ping,-tcp,+ping", "links tools rdma ping! iperf3");
}

static void a_later_config_file_keeps_the_provider_options_of_an_earlier_one(void **state)
{
    char *paths[] = {"./a", "./b"};

    (void)state;
    scratch_write("a", "provider-option = region=x\nprovider-option = db_pass=hunter2\nhca = a");
    scratch_write("b", "provider-option = profile=y\nhca = b");
    assert_int_equal(
        given_from_configs(COMMAND_RUN, &(struct strings){paths, 2}, &call.config, &err), 0);
    assert_int_equal(invocation_settle(&call, NULL, &err), 0);
    assert_taken(strings_join(&call.options.inherited, " "),
                 "provider-option=region=x provider-option=db_pass=(secret) "
                 "provider-option=profile=y hca=b");
}

static bool changes_figures(const char *parent, const char *arguments)
{
    struct parent earlier = {.options = split(parent)};
    bool changes;

    assert_int_equal(settle(parent, NULL, arguments), 0);
    changes = rerun_changes_figures(&call, &earlier);
    strings_free(&earlier.options);
    return changes;
}

static void a_rerun_keeps_the_medians_of_its_parent_however_an_equal_value_is_written(void **state)
{
    (void)state;
    assert_false(changes_figures("", "--size 16MiB --qps 4 --rails all --hca= --force"));
    assert_false(changes_figures("hca=a,b memory=GPU", "--hca b --hca a --memory gpu"));
    assert_true(changes_figures("", "--size 1M"));
    assert_true(changes_figures("hca=a,b", "--hca a"));
}

static int settle_number(const struct option_spec *spec, double value)
{
    char line[80];

    if (spec->type == OPTION_HEX)
        snprintf(line, sizeof line, "--%s=%x", spec->name, (unsigned)value);
    else
        snprintf(line, sizeof line, "--%s=%.15g", spec->name, value);
    return settle("", NULL, line);
}

static void every_number_is_held_to_its_bounds(void **state)
{
    size_t tried = 0;

    (void)state;
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (!(spec->commands & COMMAND_RERUN) || spec->type < OPTION_INT ||
            spec->type > OPTION_BYTES)
            continue;
        assert_int_equal(settle_number(spec, spec->least), 0);
        assert_int_equal(settle_number(spec, spec->most), 0);
        assert_int_equal(settle_number(spec, spec->least - 1), -1);
        assert_int_equal(settle_number(spec, spec->most + 1), -1);
        assert_contains(err.text, spec->name);
        tried++;
    }
    assert_true(tried >= 19);
}

static void mistakes_name_their_source_and_cause(void **state)
{
    static const char *const cases[][4] = {
        {"", "", "--rails 1.5", "--rails: '1.5' is not a whole number from 1 to 64"},
        {"", "", "--min-gbps nan", "'nan' is not a number"},
        {"", "", "--min-gbps 1,5", "'1,5' is not a number"},
        {"", "", "--timeout 5m", "'5m' is not a number of seconds"},
        {"", "", "--rails --seed 1", "--rails needs a value"},
        {"", "", "--rail 1", "did you mean --rails?"},
        {"", "", "--node a", "unknown option --node"},
        {"", "", "--label=", "the value is empty"},
        {"", "", "--checks rdma,pong", "'pong' is not one of links, tools"},
        {"", "", "--checks rdma,+tcp", "start every name with + or -"},
        {"", "", "--checks -ping --checks rdma", "start every name with + or -"},
        {"", "", "--checks -links,-tools,-rdma,-ping,-iperf3", "no check is left"},
        {"", "", "--hca ^mlx5_0", "'^mlx5_0' is not the name of an HCA"},
        {"", "", "--hca mlx5_[8-1]", "'mlx5_[8-1]' has a range that runs backwards"},
        {"", "", "--exclude-hca mlx5_[1-8", "has a bracket that is not a range"},
        {"", "", "--hca mlx5_[0-99999]", "makes more than 1024"},
        {"", "\nrails = 0", "--rails 2", "conf:2: rails: '0' is not"},
        {"", "rails: 2", "", "conf:1: 'rails: 2' is not of the form name = value"},
        {"", "config = other", "", "conf:1: config belongs on the command line"},
        {"", "rails = 2\nrails = 3", "", "conf:2: rails is set before, to '2'"},
        {"", "exclude-hca = \"a\", \"b\"", "", "is not the name of an HCA"},
        {"", "exclude-hca = a;b", "", "'a;b' is not the name of an HCA"},
        {"warp=9", "", "", "the parent campaign needs a newer railcheck"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(settle(cases[i][0], cases[i][1], cases[i][2]), -1);
        assert_contains(err.text, cases[i][3]);
    }
}

static void a_config_is_read_as_people_write_it(void **state)
{
    (void)state;
    assert_int_equal(
        settle(
            "",
            "\xef\xbb\xbf# gates\r\nMIN_GBPS=90 # was 120\r\nverbose = TRUE\r\n--rails\t= '2'\r\n"
            "label = \"rack #5 = new\" # why\r\nhca = a, b\r\nhca = c\r\nsize = 1 MiB",
            ""),
        0);
    assert_true(call.options.settings.min_gbps == 90 && call.options.settings.rails == 2);
    assert_int_equal(call.options.settings.size_bytes, 1 << 20);
    assert_string_equal(call.options.label, "rack #5 = new");
    assert_true(call.options.style.verbose);
    assert_taken(strings_join(&call.options.settings.hcas, " "), "a b c");
}

static void paths_start_where_they_were_written(void **state)
{
    const char *here = *state;
    char *wanted = xasprintf("%s/etc/key /home/ann/key /key", here);

    setenv("HOME", "/home/ann", 1);
    assert_int_equal(
        settle("", "identity = key\nidentity = ~/key\nidentity = /key", "--db x.db -F none"), 0);
    assert_taken(strings_join(&call.options.login.identities, " "), wanted);
    assert_taken(xasprintf("%s/x.db", here), call.options.db);
    assert_string_equal(call.options.login.ssh_config, "none");
    free(wanted);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_defaults_are_the_documented_ones),
        TEST(the_command_line_beats_the_config_which_beats_the_parent),
        TEST(values_take_units_and_lists_add_up),
        TEST(hcas_are_read_as_reports_fold_them),
        TEST(every_number_is_held_to_its_bounds),
        TEST(mistakes_name_their_source_and_cause),
        TEST(a_config_is_read_as_people_write_it),
        TEST(paths_start_where_they_were_written),
        TEST(signs_change_the_default_checks_and_what_is_added_is_required),
        TEST(a_later_config_file_keeps_the_provider_options_of_an_earlier_one),
        TEST(a_rerun_keeps_the_medians_of_its_parent_however_an_equal_value_is_written),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
