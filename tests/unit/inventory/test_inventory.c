#include "inventory/inventory.h"
#include "tests/unit/protocol/scratch.h"

/* "ID HOST USER PORT GROUP" for each node of the file `hosts`, or the error. */
static char *read_hosts(void)
{
    struct buffer out = {0};
    struct roster roster = {0};
    struct error err;

    if (inventory_read("hosts", &roster, &err) < 0) {
        assert_int_equal(roster.node_count, 0);
        return xstrdup(err.text);
    }
    for (size_t i = 0; i < roster.node_count; i++) {
        const struct roster_node *n = &roster.nodes[i];

        buffer_printf(&out, "%s%s %s %s %d %s", i ? "; " : "", n->id, n->host,
                      n->user ? n->user : "-", n->port, n->group ? n->group : "-");
    }
    roster_free(&roster);
    return buffer_take(&out);
}

static void assert_refused(const char *part)
{
    char *got = read_hosts();

    assert_contains(got, part);
    free(got);
}

static void every_form_of_a_node_is_read(void **state)
{
    static const char *const cases[][2] = {
        {"gpu01.example.com", "gpu01.example.com gpu01.example.com - 0 -"},
        {"root@gpu01:2222 group=leaf/1", "gpu01:2222 gpu01 root 2222 leaf/1"},
        {"ann@corp@198.18.0.1", "198.18.0.1 198.18.0.1 ann@corp 0 -"},
        {"fd00::1", "fd00::1 fd00::1 - 0 -"},
        {"[fd00::1]", "fd00::1 fd00::1 - 0 -"},
        {"u@[fe80::1%eth0]:65535", "[fe80::1%eth0]:65535 fe80::1%eth0 u 65535 -"},
        {"[gpu01]:22", "gpu01:22 gpu01 - 22 -"},
        {"# it's a rack\n\n\tb \t# don't\na\n", "b b - 0 -; a a - 0 -"},
        {"a\nA\na:22", "a a - 0 -; a:22 a - 22 -"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write("hosts", cases[i][0]);
        assert_taken(read_hosts(), cases[i][1]);
    }
}

static void every_mistake_is_named_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"a:0", "'0' is not a port"},
        {"a:65536", "'65536' is not a port"},
        {"a:", "'' is not a port"},
        {"a:ssh", "'ssh' is not a port"},
        {":22", "'' is not a host"},
        {"-oProxyCommand", "'-oProxyCommand' is not a host"},
        {"a,b", "'a,b' is not a host"},
        {"$(id)", "'$(id)' is not a host"},
        {"7", "'7' is not a host"},
        {"010.0.0.1", "'010.0.0.1' is not a host"},
        {"[gpus]", "'[gpus]' is not a host"},
        {"a#b", "'a#b' is not a host"},
        {"@a", "'' is not a user"},
        {"-l@a", "'-l' is not a user"},
        {"a b", "'b' follows the node"},
        {"a group=x group=y", "'group=y' follows the node"},
        {"a group=", "'' is not a group"},
        {"root@first", "first is listed before with another user"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf("first\r\n\r\n# note\r\n%s\r\nlast\r\n", cases[i][0]);
        char *wanted = xasprintf("hosts:4: %s", cases[i][1]);

        scratch_write("hosts", text);
        assert_refused(wanted);
        free(wanted);
        free(text);
    }
}

static void files_are_read_as_editors_save_them(void **state)
{
#define BYTES(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }
    static const struct {
        const char *bytes;
        size_t length;
    } cases[] = {
        BYTES("x\r\ny\r\n"),         BYTES("x\ry\r"),
        BYTES("\xef\xbb\xbfx\ny"),   BYTES("x\xc2\xa0\n\xe2\x80\x8by\n"),
        BYTES("x # caf\xe9\ny\n"),   BYTES("\xff\xfex\0\r\0\n\0y\0"),
        BYTES("\xfe\xff\0x\0\n\0y"),
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_bytes("hosts", cases[i].bytes, cases[i].length);
        assert_taken(read_hosts(), "x x - 0 -; y y - 0 -");
    }
}

static void what_is_no_list_of_nodes_is_refused(void **state)
{
    (void)state;
    assert_refused("cannot read the inventory: hosts: No such file");
    scratch_write("hosts", "# none yet\n");
    assert_refused("hosts lists no nodes");
    scratch_write_bytes("hosts", "x\0y\0", 4);
    assert_refused("it holds NUL bytes");
    scratch_write_bytes("hosts", "\xff\xfex\0y", 5);
    assert_refused("cannot be read as UTF-16");
}

static void names_and_fleets_have_limits(void **state)
{
    char *name = repeated("x", 254);
    struct buffer text = {0};

    (void)state;
    scratch_write("hosts", name);
    assert_refused("is not a host name");
    for (int i = 0; i <= ROSTER_NODES_MAX; i++)
        buffer_printf(&text, "n%d\n", i);
    scratch_write("hosts", text.data);
    assert_refused("hosts:65537: more than 65536 nodes");
    buffer_free(&text);
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(every_form_of_a_node_is_read, scratch_enter, scratch_leave),
        cmocka_unit_test_setup_teardown(every_mistake_is_named_with_its_line, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(files_are_read_as_editors_save_them, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(what_is_no_list_of_nodes_is_refused, scratch_enter,
                                        scratch_leave),
        cmocka_unit_test_setup_teardown(names_and_fleets_have_limits, scratch_enter, scratch_leave),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
