#include <signal.h>
#include <sys/stat.h>

#include "provision/provision.h"
#include "provision/reply.h"
#include "provision/resolve.h"
#include "tests/unit/protocol/scratch.h"

/* `script` is a shell's, with the request in $request. Gives "ID ADDRESS" or "ID !ERROR" for each.
 */
static char *resolve(const char *ids, const char *script)
{
    char *text = xasprintf("#!/bin/sh\necho >>calls; request=$(cat)\n%s\n", script);
    char *words = xstrdup(ids), *rest = words, *id;
    struct roster roster = {0};
    struct provider *provider;
    struct buffer out = {0};
    struct error err;

    scratch_write("provider", text);
    chmod("provider", 0700);
    while ((id = strsep(&rest, " ")))
        *APPEND(roster.nodes, roster.node_count) =
            (struct roster_node){xstrdup(id), xstrdup(id), .provided = true};
    assert_int_equal(provider_create("./provider", "tag", &(struct provision_request){.fanout = 4},
                                     &provider, &err),
                     0);
    provision_resolve(provider, &roster);
    for (const struct roster_node *node = roster.nodes; node < roster.nodes + roster.node_count;
         node++)
        buffer_printf(&out, "%s%s %s%s", out.length ? ", " : "", node->id,
                      node->provision_error ? "!" : "",
                      node->provision_error ? node->provision_error : node->host);
    provider_destroy(provider);
    roster_free(&roster);
    free(words);
    free(text);
    return buffer_take(&out);
}

static off_t calls(void)
{
    struct stat about;

    assert_int_equal(stat("calls", &about), 0);
    return about.st_size;
}

#define NODES(list) "echo '{\"nodes\": [" list "]}'"
#define NODE(id, address) "{\"id\": \"" id "\", \"address\": \"" address "\"}"
#define MEMBER(id, of) "{\"id\": \"" id "\", \"address\": \"h" id "\", \"cluster\": \"" of "\"}"

static void forgotten_id_is_not_taken_for_a_cluster(void **state)
{
    (void)state;
    assert_taken(
        resolve("pool a lost",
                "case $request in *'[\"lost\"]'*) " NODES(
                    "") ";; "
                        "*'[\"pool\"]'*) " NODES(NODE("m", "hm") "," NODE(
                            "a", "ha")) ";; "
                                        "*) " NODES(NODE("m", "hm") "," NODE("a", "ha")) ";; esac"),
        "m hm, a ha, lost !the provider's reply has no entry for it");
    assert_int_equal(calls(), 3);
}

static void members_that_name_their_cluster_need_no_second_call(void **state)
{
    (void)state;
    assert_taken(resolve("p a q", NODES(MEMBER("y", "q") "," MEMBER("a", "p") "," MEMBER(
                                      "x", "p") "," MEMBER("x", "q"))),
                 "x hx, a ha, y hy");
    assert_int_equal(calls(), 1);
}

static void bad_entry_costs_only_its_node(void **state)
{
    static const char *const cases[][2] = {
        {NODE("b", "-oProxyCommand=x"), "-oProxyCommand=x"},
        {NODE("b", "h;reboot"), "h;reboot"},
        {"{\"id\": \"b\"}", "neither \"address\" nor \"error\""},
        {"{\"id\": \"b\", \"address\": 7}", "address"},
        {"{\"id\": \"b\", \"address\": \"h\", \"port\": 65536}", "not a port"},
        {"{\"id\": \"b\", \"address\": \"h\", \"user\": \"a b\"}", "a b"},
        {"{\"id\": \"b\", \"address\": \"h\", \"group\": \"`x`\"}", "`x`"},
        {NODE("b", "h1") "," NODE("b", "h2"), "two different entries"},
        {NODE("x\\u001b", "h"), "without a valid \"id\""},
        {"null", "without a valid \"id\""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *script = xasprintf(NODES(NODE("a", "ha") ", %s"), cases[i][0]);
        char *got = resolve("a b", script);

        assert_true(text_starts_with(got, "a ha, b !"));
        assert_contains(got, cases[i][1]);
        free(got);
        free(script);
    }
}

static void call_that_fails_says_how(void **state)
{
    static const char *const cases[][2] = {
        {"true", "printed no reply"},
        {"echo '[]'", "printed a list"},
        {"echo '{} {}'", "not a JSON object"},
        {"echo '{\"nodes\": {}}'", "no list \"nodes\""},
        {"exit 7", "failed with status 7"},
        {"yes noise | head -n 100000 >&2; printf 'no\\n  key\\377' >&2; exit 1",
         "noise no key\xef\xbf\xbd"},
        {"yes", "printed more than 64 MiB"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *got = resolve("a", cases[i][0]);

        assert_contains(got, cases[i][1]);
        free(got);
    }
}

static void many_ids_take_few_calls(void **state)
{
    struct buffer ids = {0};
    char *got;

    (void)state;
    for (int i = 0; i < 5000; i++)
        buffer_printf(&ids, "%si%d", i ? " " : "", i);
    got =
        resolve(ids.data, "echo \"$request\" | sed -E 's/\"ids\"/\"nodes\"/; s/\"(i[0-9]+)\"/" NODE(
                              "\\1", "h\\1") "/g'");
    assert_null(strchr(got, '!'));
    assert_contains(got, "i1999 hi1999, i2000 hi2000");
    assert_int_equal(calls(), 3);
    free(got);
    buffer_free(&ids);
}

static void vnic_that_no_node_could_have_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"mac", "null"},
        {"mac", "\"02:00:17:00:00\""},
        {"mac", "\"01:00:5e:00:00:01\""},
        {"mac", "\"00:00:00:00:00:00\""},
        {"parent_mac", "\"eth0\""},
        {"address", "\"198.18.1.9\""},
        {"address", "\"198.18.1.9/0\""},
        {"address", "\"198.18.1.9/33\""},
        {"address", "\"127.0.0.2/8\""},
        {"gateway", "\"fd00::1\""},
        {"gateway", "\"198.18.1.1/24\""},
        {"vlan", "4095"},
        {"vlan", "\"7\""},
        {"mtu", "100"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *reply = json_pack("{s:s, s:s, s:i}", "mac", "02:00:17:AB:00:0a", "address",
                                  "198.18.1.9/24", "vlan", 0);
        struct vnic vnic;
        struct error err;

        assert_int_equal(reply_read_vnic(reply, &vnic, &err), 0);
        schema_free(&vnic_schema, &vnic);
        json_object_set_new(reply, cases[i][0], json_loads(cases[i][1], JSON_DECODE_ANY, NULL));
        assert_int_equal(reply_read_vnic(reply, &vnic, &err), -1);
        assert_contains(err.text, cases[i][0]);
        json_decref(reply);
    }
}

static void port_under_the_vnic_is_no_rail(void **state)
{
    struct port_facts ports[] = {{1}, {1}};
    struct hca_facts hcas[] = {{"mlx5_1", .ports = &ports[0], .port_count = 1},
                               {"mlx5_2", .ports = &ports[1], .port_count = 1}};
    struct netdev_facts netdevs[] = {
        {"vnic3.7", .hca = "mlx5_1", .port = 1, .addresses = {(char *[]){"198.18.1.9/24"}, 1}},
        {"rdma0", .hca = "mlx5_2", .port = 1, .addresses = {(char *[]){"198.18.1.90/24"}, 1}}};
    struct node_facts facts = {.hcas = hcas, .hca_count = 2, .netdevs = netdevs, .netdev_count = 2};

    (void)state;
    vnic_mark_front_end(&(struct vnic){0}, &facts);
    assert_false(ports[0].front_end);
    vnic_mark_front_end(&(struct vnic){.address = "198.18.1.9/24"}, &facts);
    assert_true(ports[0].front_end && ports[0].vnic);
    assert_false(ports[1].front_end || ports[1].vnic);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(forgotten_id_is_not_taken_for_a_cluster),
        TEST(members_that_name_their_cluster_need_no_second_call),
        TEST(bad_entry_costs_only_its_node),
        TEST(call_that_fails_says_how),
        TEST(many_ids_take_few_calls),
        TEST(vnic_that_no_node_could_have_is_refused),
        TEST(port_under_the_vnic_is_no_rail),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
