#include "common/hostlist.h"
#include "common/random.h"
#include "tests/unit/protocol/scratch.h"

enum {
    LIMIT = 100000
};

/* The names with spaces between, or the error. */
static char *expanded(const char *list, enum hostlist_dialect dialect)
{
    struct strings names = {0};
    struct error err;
    int status = dialect == HOSTLIST_PDSH
                     ? hostlist_expand(list, LIMIT, &names, &err)
                     : hostlist_expand_pattern(list, dialect, LIMIT, &names, &err);
    char *text = status < 0 ? xstrdup(err.text) : strings_join(&names, " ");

    strings_free(&names);
    return text;
}

static void lists_expand_in_the_order_written(void **state)
{
    static const char *const cases[][2] = {
        {"login,gpu[001,003],io", "login gpu001 gpu003 io"},
        {"rack[0-1]_blade[0-1]", "rack0_blade0 rack0_blade1 rack1_blade0 rack1_blade1"},
        {"n[9-10,08-09] ,, b\n", "n9 n10 n08 n09 b"},
        {"n[099-100].lab,n[99-100]", "n099.lab n100.lab n99 n100"},
        {"n[1-6/2, 4]", "n1 n3 n5 n4"},
        {"[1-2]n,u@[fd00::1]:[22-23],[fd00::2]", "1n 2n u@[fd00::1]:22 u@[fd00::1]:23 [fd00::2]"},
        {"", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_taken(expanded(cases[i][0], HOSTLIST_PDSH), cases[i][1]);
    assert_taken(expanded("bc[123:127:2]db-[01:02]", HOSTLIST_ANSIBLE),
                 "bc123db-01 bc123db-02 bc125db-01 bc125db-02 bc127db-01 bc127db-02");
    assert_taken(expanded("db-[a:e:2]:22", HOSTLIST_ANSIBLE), "db-a:22 db-c:22 db-e:22");
    assert_taken(expanded("[fd00::1]:22", HOSTLIST_ANSIBLE), "[fd00::1]:22");
}

static void mistakes_and_huge_lists_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"n[1-", "'n[1-' has a bracket that is not a range such as [01-16,20]"},
        {"n[]", "not a range"},
        {"n[1,]", "not a range"},
        {"n[a-c]", "not a range"},
        {"n[[1]]", "not a range"},
        {"n[001-16]", "not a range"},
        {"n[1-016]", "not a range"},
        {"n[1-4/0]", "not a range"},
        {"n[1-9999999999999999999]", "not a range"},
        {"n[10-9]", "runs backwards"},
        {"n1]", "no '[' opens"},
        {"n[1-999999999]", "more than 100000 names"},
        {"a,n[1-100000]", "more than 100000 names"},
        {"n[1-4294967296]x[1-4294967296]", "more than 100000 names"},
        {"n[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1]", "more than 16 brackets"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *got = expanded(cases[i][0], HOSTLIST_PDSH);

        assert_contains(got, cases[i][1]);
        free(got);
    }
}

/* Sorted, without repeats. It empties `names`. */
static char *as_set(struct strings *names)
{
    struct buffer out = {0};

    strings_sort(names);
    for (size_t i = 0; i < names->count; i++)
        if (i == 0 || !text_equal(names->items[i - 1], names->items[i]))
            buffer_printf(&out, "%s ", names->items[i]);
    strings_free(names);
    return buffer_take(&out);
}

static char *expanded_set(const char *list)
{
    struct strings names = {0};
    struct error err;

    if (hostlist_expand(list, LIMIT, &names, &err) < 0)
        fail_msg("%s", err.text);
    return as_set(&names);
}

static int pick(uint64_t *seed, size_t choices)
{
    return (int)random_below(seed, choices);
}

/* Numbers lie around the places where a digit is added. */
static int pick_number(uint64_t *seed)
{
    static const int bases[] = {0, 6, 96, 996};

    return bases[pick(seed, COUNT_OF(bases))] + pick(seed, 8);
}

static void expanding_undoes_folding(void **state)
{
    static const char *const stems[] = {"n", "n0", "r1n", "198.18.0.", "[fd00::1]:", "a123456789"};
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 1000; round++) {
        struct strings names = {0};
        char *folded, *wanted;

        for (int left = pick(&seed, 60); left > 0; left--) {
            const char *stem = stems[pick(&seed, 1 + (size_t)round % COUNT_OF(stems))];
            int width = pick(&seed, 4), number = pick_number(&seed);

            strings_addf(&names, "%s%0*d%s", stem, width, number, pick(&seed, 9) ? "" : "-ib");
        }
        folded = hostlist_fold(&names, 0);
        wanted = as_set(&names);
        assert_taken(expanded_set(folded), wanted);
        free(folded);
        free(wanted);
    }
}

static void add_random_bracket(uint64_t *seed, struct buffer *list)
{
    int width = pick(seed, 2) ? 4 : 0;

    for (int i = 0, count = 1 + pick(seed, 3); i < count; i++) {
        int first = pick_number(seed), more = pick(seed, 6);

        buffer_printf(list, "%c%0*d", i ? ',' : '[', width, first);
        if (more)
            buffer_printf(list, "-%0*d%s", width, first + more, pick(seed, 4) ? "" : "/2");
    }
    buffer_printf(list, "]");
}

static char *nodeset(const char *action, const char *list)
{
    char *command = xasprintf("(cat list; echo) | nodeset %s", action), *line = NULL;
    size_t size = 0;
    FILE *pipe;

    scratch_write("list", list);
    pipe = popen(command, "r");
    assert_non_null(pipe);
    assert_true(getline(&line, &size, pipe) > 0);
    assert_int_equal(pclose(pipe), 0);
    free(command);
    return line;
}

static void assert_same_names(char *list, const char *wanted)
{
    assert_taken(expanded_set(list), wanted);
    free(list);
}

static void clustershell_agrees(void **state)
{
    struct buffer list = {0};
    struct strings names = {0};
    struct error err;
    uint64_t seed = 2;
    char *folded, *ours;

    (void)state;
    if (system("command -v nodeset >/dev/null") != 0)
        skip();
    for (int i = 0; i < 150; i++) {
        buffer_printf(&list, "%s%c%c", i ? "," : "", 'a' + i / 26, 'a' + i % 26);
        for (int left = pick(&seed, 3); left > 0; left--) {
            add_random_bracket(&seed, &list);
            buffer_printf(&list, "%s", left > 1 || pick(&seed, 3) == 0 ? "-x" : "");
        }
    }
    assert_int_equal(hostlist_expand(list.data, LIMIT, &names, &err), 0);
    assert_true(names.count > 1000);
    folded = hostlist_fold(&names, 0);
    ours = as_set(&names);
    assert_same_names(nodeset("--expand", list.data), ours);
    assert_same_names(nodeset("--fold", list.data), ours);
    assert_same_names(nodeset("--expand", folded), ours);
    free(folded);
    free(ours);
    buffer_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_expand_in_the_order_written),
        cmocka_unit_test(mistakes_and_huge_lists_are_refused),
        cmocka_unit_test(expanding_undoes_folding),
        cmocka_unit_test_setup_teardown(clustershell_agrees, scratch_enter, scratch_leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
