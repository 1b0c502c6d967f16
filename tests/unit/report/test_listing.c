#include <math.h>

#include "common/json_print.h"
#include "report/listing.h"
#include "tests/unit/report/output.h"

struct item {
    char *name;
    int port;
    double change;
    bool kept;
    struct strings tags;
};

static const struct field fields[] = {FIELD(struct item, name), FIELD(struct item, port),
                                      FIELD(struct item, change), FIELD(struct item, kept),
                                      FIELD(struct item, tags)};
static const struct schema schema = SCHEMA(struct item, fields);
static const struct item items[] = {{"gpu1", 2222, -12.53125, true, {(char *[]){"a", "b"}, 2}},
                                    {NULL, UNKNOWN, NAN}};

static char *listed(const struct item *some, size_t count, enum format format)
{
    struct listing listing = {"items", &schema, some, count, .empty = "None"};
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct error err;

    if (report_listing(&listing, &(struct report_style){format}, out, &err) < 0)
        fputs(err.text, out);
    fclose(out);
    return text;
}

static void one_list_comes_in_three_formats(void **state)
{
    json_t *json = output_parse(listed(items, 2, FORMAT_JSON));
    json_t *wanted = json_pack("{s:[o, o]}", "items", schema_encode(&schema, &items[0]),
                               schema_encode(&schema, &items[1]));

    (void)state;
    assert_true(json_equal(json, wanted));
    assert_taken(listed(items, 2, FORMAT_TEXT), "name  port  change  kept   tags\n"
                                                "gpu1  2222  -12.5   true   a; b\n"
                                                "-     -     -       false\n");
    assert_taken(listed(items, 2, FORMAT_CSV),
                 "name,port,change,kept,tags\ngpu1,2222,-12.53125,true,\"a; b\"\n,,,false,\n");
    assert_taken(listed(items, 2, FORMAT_HTML),
                 "only a campaign can be shown as html; use text, json or csv");
    json_decref(json);
    json_decref(wanted);
}

static void an_empty_list_is_still_a_document(void **state)
{
    (void)state;
    assert_taken(listed(NULL, 0, FORMAT_TEXT), "None\n");
    assert_taken(listed(NULL, 0, FORMAT_JSON), "{\n  \"items\": []\n}\n");
    assert_taken(listed(NULL, 0, FORMAT_CSV), "name,port,change,kept,tags\n");
}

static void no_cell_is_a_formula_or_an_escape_code(void **state)
{
    static char *const cases[][2] = {
        {"=1+1", "'=1+1"},           {"-2", "'-2"},
        {" @SUM(A1)", "' @SUM(A1)"}, {"\t+1\r\n", "\\x09+1\\x0d\\x0a"},
        {"a;=1", "\"a;'=1\""},       {"\"=1\",2", "\"'\"\"=1\"\",2\""},
        {"\uff1d1", "'\uff1d1"},     {"a-b\033\xff", "a-b\\x1b\\xff"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *wanted = xasprintf("name,port,change,kept,tags\n%s,0,0,false,\n", cases[i][1]);

        assert_taken(listed(&(struct item){cases[i][0]}, 1, FORMAT_CSV), wanted);
        free(wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_list_comes_in_three_formats),
        cmocka_unit_test(an_empty_list_is_still_a_document),
        cmocka_unit_test(no_cell_is_a_formula_or_an_escape_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
