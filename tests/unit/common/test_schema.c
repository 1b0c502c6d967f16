#include <math.h>

#include "common/json_print.h"
#include "common/schema.h"
#include "tests/unit/protocol/scratch.h"

struct leaf {
    char *name;
};

struct tree {
    bool flag;
    int small;
    int64_t large;
    double real;
    char *text;
    int word;
    struct strings list;
    json_t *any;
    struct leaf top;
    struct leaf *leaves;
    size_t leaf_count;
};

static const char *const words[] = {"", "one", NULL};
static const struct field leaf_fields[] = {NAME_FIELD(struct leaf, name)};
static const struct schema leaf_schema = SCHEMA(struct leaf, leaf_fields);
static const struct field tree_fields[] = {
    FIELD(struct tree, flag),
    FIELD(struct tree, small),
    FIELD(struct tree, large),
    FIELD(struct tree, real),
    FIELD(struct tree, text),
    ENUM_FIELD(struct tree, word, words),
    FIELD(struct tree, list),
    FIELD(struct tree, any),
    OBJECT_FIELD(struct tree, top, leaf_schema),
    LIST_FIELD(struct tree, leaves, leaf_count, leaf_schema),
};
static const struct schema tree_schema = SCHEMA(struct tree, tree_fields);

/* Decodes the least valid tree with `members` put over it. */
static int decode(const char *members, struct tree *out, struct error *err)
{
    char *text = xasprintf("{\"top\":{\"name\":\"t\"},%s}", members);
    json_t *json = json_loads(text, 0, NULL);
    int status;

    assert_non_null(json);
    status = schema_decode(&tree_schema, json, out, err);
    json_decref(json);
    free(text);
    return status;
}

/* Frees the tree. */
static char *encode(struct tree *tree)
{
    json_t *json = schema_encode(&tree_schema, tree);
    char *text = json_dumps(json, JSON_COMPACT);

    json_decref(json);
    schema_free(&tree_schema, tree);
    return text;
}

static void every_type_makes_the_round_trip(void **state)
{
    static const char members[] =
        "\"flag\":true,\"small\":2147483647,\"large\":9223372036854775807,\"real\":0.25,"
        "\"text\":\"a\\n\",\"word\":\"one\",\"list\":[\"x\",\"\"],\"any\":{\"k\":[1]},"
        "\"top\":{\"name\":\"n\"},\"leaves\":[{\"name\":\"p\"},{\"name\":\"q\"}]";
    char *wanted = xasprintf("{%s}", members);
    struct tree tree;
    struct error err;

    (void)state;
    assert_int_equal(decode(members, &tree, &err), 0);
    assert_true(tree.large == INT64_MAX && tree.word == 1);
    assert_string_equal(tree.leaves[1].name, "q");
    assert_taken(encode(&tree), wanted);
    free(wanted);
}

static void what_is_absent_is_unknown_and_what_is_new_is_ignored(void **state)
{
    struct tree tree;
    struct error err;

    (void)state;
    assert_int_equal(decode("\"later\":1,\"small\":null", &tree, &err), 0);
    assert_true(tree.small == UNKNOWN && tree.large == UNKNOWN && isnan(tree.real) && !tree.text);
    tree.real = INFINITY;
    assert_taken(encode(&tree),
                 "{\"flag\":false,\"small\":null,\"large\":null,\"real\":null,\"text\":null,"
                 "\"word\":null,\"list\":[],\"any\":null,\"top\":{\"name\":\"t\"},\"leaves\":[]}");
}

static void a_wrong_value_is_refused_by_the_name_of_its_field(void **state)
{
    static const char *const cases[][2] = {
        {"\"flag\":1", "flag: not true or false"},
        {"\"small\":-1", "small: not a whole number from 0 to 2147483647"},
        {"\"small\":2147483648", "small: not a whole number"},
        {"\"small\":1.5", "small: not a whole number"},
        {"\"large\":\"1\"", "large: not a whole number"},
        {"\"real\":\"1\"", "real: not a number"},
        {"\"text\":1", "text: not a text"},
        {"\"word\":\"two\"", "word: not one of the known words"},
        {"\"word\":1", "word: not one of the known words"},
        {"\"list\":{}", "list: not a list"},
        {"\"list\":[\"a\",null]", "list: not a text"},
        {"\"top\":null", "top: name: missing"},
        {"\"top\":[]", "top: not an object"},
        {"\"leaves\":[{\"name\":\"a\"},{}]", "leaves: name: missing"},
    };
    struct tree tree;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(decode(cases[i][0], &tree, &err), -1);
        assert_contains(err.text, cases[i][1]);
        assert_true(!tree.top.name && !tree.leaves && !tree.list.items);
    }
}

static int read_text(const char *text, struct tree *out, struct error *err)
{
    return schema_read(&tree_schema, &(struct json_cursor){text, strchr(text, '\0')}, out, err);
}

static void only_what_is_known_is_printed_and_it_reads_back_the_same(void **state)
{
    static const char *const texts[] = {
        "{\"top\":{\"name\":\"\"}}",
        "{\"small\":0,\"real\":0.1,\"top\":{\"name\":\"\\\"\\n\xc3\xa9\"}}",
        "{\"flag\":true,\"large\":9223372036854775807,\"real\":0.30000000000000004,\"word\":"
        "\"one\","
        "\"list\":[\"x\",\"\"],\"any\":7,\"top\":{\"name\":\"n\"},\"leaves\":[{\"name\":\"p\"}]}",
    };
    struct tree tree;
    struct error err;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer printed = {0};

        assert_int_equal(read_text(texts[i], &tree, &err), 0);
        schema_print(&tree_schema, &tree, &printed);
        assert_taken(buffer_take(&printed), texts[i]);
        schema_free(&tree_schema, &tree);
    }
}

static void keys_may_come_in_any_order_and_spelling_but_only_once(void **state)
{
    static const char *const refused[] = {
        "\"small\":1,\"small\":2}",
        "\"small\":01}",
        "\"small\":1,}",
        "\"small\" 1}",
        "\"real\":1.}",
        "\"real\":.5}",
        "\"real\":1e}",
        "\"real\":1e999}",
        "\"list\":[\"a\",]}",
        "\"flag\":truer}",
        "\"text\":\"\t\"}",
        "\"later\":[}",
    };
    struct tree tree;
    struct error err;

    (void)state;
    assert_int_equal(
        read_text(" { \"top\" : {\"n\\u0061me\":\"t\"}, \"later\":[{}], \"real\":25E-1 }", &tree,
                  &err),
        0);
    assert_true(tree.real == 2.5 && text_equal(tree.top.name, "t"));
    schema_free(&tree_schema, &tree);
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        char *text = xasprintf("{\"top\":{\"name\":\"t\"},%s", refused[i]);

        assert_int_equal(read_text(text, &tree, &err), -1);
        free(text);
    }
}

static void assert_limit(const char *before, const char *unit, size_t most, const char *after)
{
    for (size_t count = most; count <= most + 1; count++) {
        char *units = repeated(unit, count), *members = xasprintf("%s%s%s", before, units, after);
        struct tree tree;
        struct error err;

        assert_int_equal(decode(members, &tree, &err), count == most ? 0 : -1);
        if (count > most)
            assert_contains(err.text, "at most 8192");
        schema_free(&tree_schema, &tree);
        free(members);
        free(units);
    }
}

static void texts_and_lists_end_exactly_at_their_limits(void **state)
{
    (void)state;
    assert_limit("\"text\":\"", "x", SCHEMA_TEXT_MAX, "\"");
    assert_limit("\"list\":[\"", "x", SCHEMA_TEXT_MAX, "\"]");
    assert_limit("\"list\":[", "\"\",", SCHEMA_LIST_MAX - 1, "\"\"]");
    assert_limit("\"leaves\":[", "{\"name\":\"\"},", SCHEMA_LIST_MAX - 1, "{\"name\":\"\"}]");
}

static void long_invalid_text_is_cut_between_characters_and_decodes(void **state)
{
    struct leaf sent = {repeated("\xff", SCHEMA_TEXT_MAX)}, got;
    json_t *json = schema_encode(&leaf_schema, &sent);
    struct error err;

    (void)state;
    free(sent.name);
    sent.name = repeated("\xef\xbf\xbd", SCHEMA_TEXT_MAX / 3);
    assert_int_equal(schema_decode(&leaf_schema, json, &got, &err), 0);
    assert_taken(got.name, sent.name);
    free(sent.name);
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_makes_the_round_trip),
        cmocka_unit_test(what_is_absent_is_unknown_and_what_is_new_is_ignored),
        cmocka_unit_test(a_wrong_value_is_refused_by_the_name_of_its_field),
        cmocka_unit_test(only_what_is_known_is_printed_and_it_reads_back_the_same),
        cmocka_unit_test(keys_may_come_in_any_order_and_spelling_but_only_once),
        cmocka_unit_test(texts_and_lists_end_exactly_at_their_limits),
        cmocka_unit_test(long_invalid_text_is_cut_between_characters_and_decodes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
