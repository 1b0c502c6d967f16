/* JSON reports are read as a stream. */
#include <sys/wait.h>

#include "history/report_file.h"
#include "tests/unit/protocol/scratch.h"

/* Quotes are written as apostrophes. */
#define HEAD "'campaign': {'id': 7}"
#define NODES "'nodes': [{'id': 'a', 'hcas': [{'label': 'mlx5_0'}]}, {'id': 'b'}]"
#define READ(gbps)                                                                                 \
    "{'check': 'rdma', 'test': 'read', 'status': 'pass', 'gbps': " gbps ", 'from': 'a',"           \
    " 'from_hca': 'mlx5_0', 'to': 'b', 'figures': {'from': {'gid': '::1'}, 'more': [1, {}]}}"
#define PAIRS                                                                                      \
    "'pairs': [{'measurements': [" READ(                                                           \
        "390") "], 'alone': true},"                                                                \
               " {'alone': false, 'measurements': [" READ("100") "]}, {'measurements': [" READ(    \
                   "200.5") "]}]"

static struct fleet_summary summary;
static struct error err;

/* A run of text in a report. */
struct piece {
    const char *text;
    size_t times;
};

static void write_pieces(FILE *out, const struct piece *pieces)
{
    for (const struct piece *piece = pieces; piece->text; piece++) {
        char *text = xstrdup(piece->text);

        for (char *at = text; (at = strchr(at, '\''));)
            *at = '"';
        for (size_t i = 0; i < piece->times; i++)
            fputs(text, out);
        free(text);
    }
}

/* Through a pipe, which can be read only once. */
static int read_pieces(const struct piece *pieces)
{
    char path[32];
    int ends[2], status;
    pid_t writer;

    assert_int_equal(pipe(ends), 0);
    writer = fork();
    if (writer == 0) {
        FILE *out = fdopen(ends[1], "w");

        close(ends[0]);
        write_pieces(out, pieces);
        _exit(fclose(out));
    }
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    summary_free(&summary);
    status = report_file_read(path, &summary, &err);
    close(ends[0]);
    assert_int_equal(waitpid(writer, NULL, 0), writer);
    return status;
}

#define READ_PIECES(...) read_pieces((const struct piece[]){__VA_ARGS__, {NULL}})

static void assert_read(const char *text, double sent_gbps)
{
    if (READ_PIECES({text, 1}) < 0)
        fail_msg("%s", err.text);
    assert_int_equal(summary.campaign, 7);
    assert_int_equal(summary.nodes[0].figure_count, 1);
    assert_int_equal(summary.nodes[0].figures->over, OVER_RAIL);
    assert_true(summary.nodes[0].figures->best[DIRECTION_SENT] == sent_gbps);
}

static void assert_refused(const char *text, const char *words)
{
    assert_int_equal(READ_PIECES({text, 1}), -1);
    assert_contains(err.text, words);
}

static void a_byte_order_mark_may_come_through_a_pipe(void **state)
{
    (void)state;
    assert_read("\xef\xbb\xbf{" HEAD ", " NODES ", " PAIRS "}", 200.5);
}

static void keys_may_come_in_any_order(void **state)
{
    (void)state;
    assert_read("{" PAIRS ", " NODES ", " HEAD "}", 200.5);
    assert_refused("{'nodes': [{'status': 'newer'}], 'format': 2}", "is from a newer railcheck");
}

static void what_is_cut_short_or_malformed_is_refused_with_its_place(void **state)
{
    (void)state;
    assert_refused("", ":1 is not JSON");
    assert_refused("{" HEAD ",\n" NODES ",\n'pairs': [", ":3 is not JSON");
    assert_refused("{" HEAD ",\n" NODES "} {\n\n", ":2 is not JSON");
    assert_refused("{" HEAD ", 'nodes': [{'id': 'a\\u0000'}]}", "a text or a number is invalid");
    assert_refused("{" HEAD ", 'nodes': [{}, 3]}", "nodes[1]: not an object");
    assert_refused("[{" HEAD ", " NODES "}]", "is not a campaign's report");
}

static void each_limit_is_named(void **state)
{
    (void)state;
    assert_int_equal(READ_PIECES({"[", 100}), -1);
    assert_contains(err.text, "nested too deeply");
    assert_int_equal(READ_PIECES({"{'notes': ['", 1}, {"long", 300000}), -1);
    assert_contains(err.text, "1 MiB for a text");
    assert_int_equal(READ_PIECES({"{'campaign': [", 1}, {"null,", 400000}), -1);
    assert_contains(err.text, "64 MiB in all");
    assert_int_equal(READ_PIECES({"{" HEAD ", 'nodes': [{}", 1}, {", {}", 100000}, {"]}", 1}), -1);
    assert_contains(err.text, "more than 100000 nodes");
}

/* Held at once, they would be far past the limit. */
static void measurements_are_not_held(void **state)
{
    (void)state;
    assert_int_equal(READ_PIECES({"{" HEAD ", " NODES ", 'pairs': [{'measurements': [", 1},
                                 {READ("100") ",", 60000}, {READ("300") "]}]}", 1}),
                     0);
    assert_true(summary.nodes[0].figures->best[DIRECTION_SENT] == 300);
}

static void like_nodes_share_all_but_their_guids_and_addresses(void **state)
{
#define NODE(n)                                                                                    \
    "{'id': 'n" n "', 'hcas': [{'name': 'mlx5_0', 'guid': 'g" n "', 'ratio': " n "}],"             \
    " 'netdevs': [{'name': 'eth0', 'mac': 'm" n "', 'addresses': ['198.18.0." n "/2" n "']}],"     \
    " 'tools': [{'name': 'flint', 'detail': '" n "'}], 'image': {'settings': {'a': 'b'}}}"
    const struct summary_node *a, *b;

    (void)state;
    assert_int_equal(READ_PIECES({"{" HEAD ", 'nodes': [" NODE("1") "," NODE("2") "]}", 1}), 0);
    a = &summary.nodes[0];
    b = &summary.nodes[1];
    assert_true(a->hcas == b->hcas && a->netdevs == b->netdevs && a->tools == b->tools);
    assert_true(a->image.settings && a->image.settings == b->image.settings);
    assert_string_equal(summary_guid(b, b->hcas), "g2");
    assert_int_equal(summary_prefix_bits(a, a->netdevs), 21);
    assert_int_equal(summary_prefix_bits(b, b->netdevs), 22);
}

static int leave(void **state)
{
    (void)state;
    summary_free(&summary);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_byte_order_mark_may_come_through_a_pipe),
        cmocka_unit_test(keys_may_come_in_any_order),
        cmocka_unit_test(what_is_cut_short_or_malformed_is_refused_with_its_place),
        cmocka_unit_test(each_limit_is_named),
        cmocka_unit_test(measurements_are_not_held),
        cmocka_unit_test(like_nodes_share_all_but_their_guids_and_addresses),
    };

    return cmocka_run_group_tests(tests, NULL, leave);
}
