/* Lists, hostfiles, and what holds for a file of any form. */
#include "tests/unit/inventory/shown.h"

static void every_form_of_a_node_is_read(void **state)
{
    static const struct example examples[] = {
        {"gpu01.example.com", "gpu01.example.com"},
        {"root@gpu01:2222 group=leaf/1", "gpu01:2222>gpu01 u=root p=2222 g=leaf/1"},
        {"ann@corp@198.18.0.1", "198.18.0.1 u=ann@corp"},
        {"fd00::1\nfd00::", "fd00::1; fd00::"},
        {"[fd00::1]", "fd00::1"},
        {"[fd00::1],[fd00::2]", "fd00::1; fd00::2"},
        {"u@[fe80::1%eth0]:65535", "[fe80::1%eth0]:65535>fe80::1%eth0 u=u p=65535"},
        {"[gpu01]:22", "gpu01:22>gpu01 p=22"},
        {"# it's a rack\n\n\tb \t# don't\na\n", "b; a"},
        {"a\nA\na:22", "a; a:22>a p=22"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void lists_are_read_however_they_are_parted(void **state)
{
    static const struct example examples[] = {
        {"a,b c,\td\n,e,\n", "a; b; c; d; e"},
        {"\"a\", 'b'\n\"c\";;\n", "a; b; c"},
        {"[\"a\", \"\\u0062\"]", "a; b"},
        {"['a', 'n[1-2]']", "a; n1; n2"},
        {"ids = [\n  'a',  # one\n  \"n[1-2]\",\n]\n", "a; n1; n2"},
        {"('a', 'b')\n{'c'}", "a; b; c"},
        {"a1;\"b2\"; c3", "a1; b2; c3"},
        {"[a1, b2]", "a1; b2"},
        {"login,gpu[001,003],io", "login; gpu001; gpu003; io"},
        {"[1-2]n\nu@r[0-1]b[5] group=x", "1n; 2n; r0b5 u=u g=x; r1b5 u=u g=x"},
        {"n1,198.18.0.2,n3", "n1; 198.18.0.2; n3"},
        {"node,gpu1,gpu2\n", "node; gpu1; gpu2"},
        {"hostname\na\nu@b:2222 group=x", "a; b:2222>b u=u p=2222 g=x"},
        {"GPU nodes;;\n;;\n\"Host Name\";;\na;;\n", "a"},
        {"login\nhost\nn1", "login; host; n1"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void hostfiles_give_each_node_once_and_no_ports(void **state)
{
    static const struct example examples[] = {
        {"a slots=8 max_slots=8\nb slots = 4\nc:8 binding=user:0,1\n", "a; b; c"},
        {"a:1\n198.18.0.2:128\na:4", "a; 198.18.0.2"},
        {"a\na\nb\nb\na\n", "a; b"},
        {"a slots=8 port=2222 user=u", "a u=u p=2222"},
        {"a:222\nb:443", "a:222>a p=222; b:443>b p=443"},
        {"[a]:8\nu@b:8\nc:8 group=x", "a:8>a p=8; b:8>b u=u p=8; c:8>c p=8 g=x"},
        {"127.0.0.1:1\n127.0.0.1:2", "127.0.0.1:1>127.0.0.1 p=1; 127.0.0.1:2>127.0.0.1 p=2"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
}

static void every_mistake_is_named_with_its_line(void **state)
{
    static const struct example mistakes[] = {
        {"a:0", "'0' is not a port"},
        {"a:65536", "'65536' is not a port"},
        {"a:", "'' is not a port"},
        {"a:ssh", "'ssh' is not a port"},
        {":22", "'' is not a host"},
        {"-oProxyCommand", "'-oProxyCommand' is not a host"},
        {"-oProxyCommand=x", "'-oProxyCommand=x' is not a host"},
        {"$(id)", "'$(id)' is not a host"},
        {"a;reboot", "'a;reboot' is not a host"},
        {"a; reboot", "'a;' is not a host"},
        {"a1;reboot", "'a1;reboot' is not a host"},
        {"a|b", "'a|b' is not a host"},
        {"'a b'", "'a b' is not a host"},
        {"'a", "a quote is not closed"},
        {"7", "'7' is not a host"},
        {"010.0.0.1", "'010.0.0.1' is not a host"},
        {"a#b", "'a#b' is not a host"},
        {"@a", "'' is not a user"},
        {"-l@a", "'-l' is not a user"},
        {"$USER@a", "'$USER' is not a user"},
        {"a group=x b", "'b' follows a setting"},
        {"a group=x group=y", "'group=y' follows the node"},
        {"a colour=red", "'colour=red' follows the node"},
        {"a group=", "'' is not a group"},
        {"root@first", "first is listed before with another user"},
        {"n[3-1]", "'n[3-1]' has a range that runs backwards"},
        {"n[1-999999999]", "'n[1-999999999]' makes more than 100000 names"},
        {"No resources found", "'No resources found' reads like a title or a message"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        char *text = xasprintf("first\r\n\r\n# note\r\n%s\r\nlast\r\n", mistakes[i].text);
        char *wanted = xasprintf("hosts:4: %s", mistakes[i].wanted);

        assert_refused(&(struct example){text, wanted}, 1);
        free(wanted);
        free(text);
    }
}

static void what_may_mean_two_things_is_refused(void **state)
{
    static const struct example examples[] = {
        {"Machine,Rack\nn1,r1\nn2,r2", "hosts:1: this looks like a header, but none"},
        {"n1\nn2\nhost,ip\nn3,198.18.0.3", "hosts:3: this is a table's header, but there are"},
        {"n1\nnull\n", "hosts:2: 'null' is what a script prints"},
        {"a:8\nb:2222", "hosts:2: the number after ':' looks like slots on line 1"},
        {"\n198.18.0.1 n1\n198.18.0.2 n2 n2.lab\n", "hosts:2: each line has a name, an address"},
        {"n1 idle\nn2 alloc\n", "hosts:1: each line has a name"},
        {"n1 n1.lab\nn2 n2.lab\n", "hosts:1: each line has a name"},
        {"n1,leaf1\nn2,leaf1\n", "hosts:2: 'leaf1' also ends the line before"},
        {"['a',\n'b',", "hosts:2: the list has no closing ']'"},
    };

    (void)state;
    assert_refused(examples, COUNT_OF(examples));
}

static void no_word_of_a_failed_command_becomes_a_host(void **state)
{
    static const struct example examples[] = {
        {"", "hosts lists no nodes"},
        {"# none yet\n", "hosts lists no nodes"},
        {"hostname\n", "hosts lists no nodes"},
        {"[]", "hosts lists no nodes"},
        {"Query returned empty result, no output to show.\n", "hosts:1: 'Query returned empty"},
        {"[\"a\"]\nWARNING: This operation supports pagination and more\n", "run oci with --all"},
        {"a\nServiceError:\n{\n\"status\": 404}", "hosts:2: 'ServiceError:' is a program's"},
        {"Usage: oci compute\n\nError: Missing option", "hosts:1: 'Usage: oci compute' is"},
        {"bash: oci: command not found\n", "hosts:1: "},
        {"bash: error\n", "hosts:1: "},
    };

    (void)state;
    assert_refused(examples, COUNT_OF(examples));
}

static void assert_bytes_give(const char *bytes, size_t length, const char *part)
{
    char *got;

    scratch_write_bytes("hosts", bytes, length);
    got = read_hosts();
    assert_contains(got, part);
    free(got);
}

#define BYTES(text) text, sizeof(text) - 1

static void files_are_read_as_editors_save_them(void **state)
{
    (void)state;
    assert_taken(read_hosts(),
                 "refused: cannot read the inventory: hosts: No such file or directory");
    assert_bytes_give(BYTES("x\r\ny\r\n"), "x; y");
    assert_bytes_give(BYTES("x\ry\r"), "x; y");
    assert_bytes_give(BYTES("\xef\xbb\xbfx\ny"), "x; y");
    assert_bytes_give(BYTES("x\xc2\xa0\n\xe2\x80\x8by\n"), "x; y");
    assert_bytes_give(BYTES("x # caf\xe9\ny\n"), "x; y");
    assert_bytes_give(BYTES("\xff\xfex\0\r\0\n\0y\0"), "x; y");
    assert_bytes_give(BYTES("\xfe\xff\0x\0\n\0y"), "x; y");
    assert_bytes_give(BYTES("x\0y\0"), "it holds NUL bytes");
    assert_bytes_give(BYTES("\xff\xfex\0y"), "cannot be read as UTF-16");
}

static void names_and_fleets_have_limits(void **state)
{
    char *name = repeated("x", 254);
    const struct example examples[] = {
        {name, "is not a host name"},
        {"n[1-100000]\nn100000\nm\n", "hosts:3: more than 100000 nodes"},
    };

    (void)state;
    assert_refused(examples, COUNT_OF(examples));
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(every_form_of_a_node_is_read),
        IN_SCRATCH(lists_are_read_however_they_are_parted),
        IN_SCRATCH(hostfiles_give_each_node_once_and_no_ports),
        IN_SCRATCH(every_mistake_is_named_with_its_line),
        IN_SCRATCH(what_may_mean_two_things_is_refused),
        IN_SCRATCH(no_word_of_a_failed_command_becomes_a_host),
        IN_SCRATCH(files_are_read_as_editors_save_them),
        IN_SCRATCH(names_and_fleets_have_limits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
