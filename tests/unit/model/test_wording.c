#include "common/hostlist.h"
#include "common/number_text.h"
#include "tests/unit/protocol/scratch.h"

static void assert_folds(const char *names, size_t width, const char *wanted)
{
    char *copy = xstrdup(names), *rest;
    struct strings list = {0};

    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        strings_add(&list, name);
    assert_taken(hostlist_fold(&list, width), wanted);
    strings_free(&list);
    free(copy);
}

static void names_fold_as_pdsh_reads_them(void **state)
{
    (void)state;
    assert_folds("", 0, "");
    assert_folds("gpu7 gpu7", 0, "gpu7");
    assert_folds("login gpu04 gpu02 gpu01 gpu02", 0, "gpu[01-02,04],login");
    assert_folds("r1n1 r1n2 r2n3 r2n4", 0, "r1n[1-2],r2n[3-4]");
    assert_folds("10.0.0.9 10.0.0.10 10.0.1.11", 0, "10.0.0.[9-10],10.0.1.11");
    assert_folds("n12345678901 n12345678902", 0, "n12345678901,n12345678902");
}

static void a_range_never_names_a_node_with_other_padding(void **state)
{
    (void)state;
    assert_folds("n8 n9 n10", 0, "n[8-10]");
    assert_folds("n098 n099 n100", 0, "n[098-100]");
    assert_folds("n9 n010", 0, "n[9,010]");
    assert_folds("n08 n9", 0, "n[08,9]");
    assert_folds("n009 n10", 0, "n[009,10]");
    assert_folds("n1 n01", 0, "n[01,1]");
}

static void what_does_not_fit_is_counted(void **state)
{
    (void)state;
    assert_folds("n1 n3 n5 n7 n9 n11", 7, "n[1,3,5] and 3 more");
    assert_folds("alpha beta gamma", 12, "alpha,beta and 1 more");
    assert_folds("longer-than-the-width z", 5, "longer-than-the-width and 1 more");
}

static void figures_have_three_digits_and_no_exponent(void **state)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},
                 {196.4, "196"},
                 {200, "200"},
                 {12.54, "12.5"},
                 {10, "10"},
                 {99.96, "100"},
                 {9.996, "10"},
                 {0.009984, "0.00998"},
                 {1234567, "1234567"},
                 {-1.5, "-1.5"}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(figure(cases[i].value).text, cases[i].text);
    assert_string_equal(counted(0, "node").text, "0 nodes");
    assert_string_equal(counted(1, "node").text, "1 node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_fold_as_pdsh_reads_them),
        cmocka_unit_test(a_range_never_names_a_node_with_other_padding),
        cmocka_unit_test(what_does_not_fit_is_counted),
        cmocka_unit_test(figures_have_three_digits_and_no_exponent),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
