/* Topologies, and changes to a roster by name. */
#include "inventory/select.h"
#include "tests/unit/inventory/shown.h"

static struct roster roster_of(const char *text)
{
    struct inventory_remarks remarks = {0};
    struct roster roster;
    struct error err;

    if (inventory_parse("test", text, NAMING_HOSTS, &roster, &remarks, &err) < 0)
        fail_msg("%s", err.text);
    strings_free(&remarks.notes);
    return roster;
}

static void a_topology_gives_each_node_its_first_leaf(void **state)
{
    static const struct example examples[] = {
        {"switchname=a nodes=n[1,2],\\\n  m # x\nSwitchName=b Nodes=n[2-3]\nSwitchName=c "
         "Switches=a,b",
         "n1 g=a; n2 g=a; m g=a; n3 g=b"},
        {"SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=a\n"
         "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2] Switches=\n"
         "SwitchName=b Level=0 Nodes=(null)",
         "n1 g=a; n2 g=a"},
        {"BlockSizes=2\nAggregatedBlock=a,b Nodes=n[1-2]\nBlockName=a BlockIndex=0 Nodes=n1\n"
         "BlockName=b Nodes= BlockSize=2",
         "n1 g=a"},
    };
    static const struct example mistakes[] = {
        {"SwitchName=a Nodes=n1\nInclude more.conf", "hosts:2: 'Include more.conf' does not start"},
        {"SwitchName= Nodes=n1", "hosts:1: '' is not a group name"},
        {"BlockName=\"a Nodes=n1\"", "hosts:1: 'a Nodes=n1' is not a group name"},
        {"SwitchName=a Node=n1", "hosts:1: 'Node=' is not a key"},
        {"SwitchName=a Nodes=n1 n2", "hosts:1: 'n2' is not KEY=VALUE"},
        {"SwitchName=a Nodes=n1,\\", "is the file cut short?"},
    };

    (void)state;
    assert_read(examples, COUNT_OF(examples));
    assert_refused(mistakes, COUNT_OF(mistakes));
}

static void a_topology_applies_by_any_name(void **state)
{
    struct roster roster = roster_of("id,name,group\nn1.lab,,old\nocid1.instance.a,N2,\nn9,,kept");
    struct error err;

    (void)state;
    assert_int_equal(inventory_apply_topology("t", "SwitchName=a Nodes=n[1-3]", &roster, &err), 0);
    assert_taken(shown(&roster), "n1.lab g=a; ocid1.instance.a g=a n=N2; n9 g=kept");
}

static void nodes_are_left_out_by_any_name(void **state)
{
    struct roster roster =
        roster_of("id,name,ip\nn1.lab\nocid1.instance.a,n2\nx,,198.18.0.1\ngw:22\ngw:23\nn10");
    struct strings unmatched = {0};
    struct error err;

    (void)state;
    assert_int_equal(inventory_exclude(&roster, HOSTLISTS("n[1-"), NULL, &err), -1);
    assert_contains(err.text, "-x: 'n[1-' has a bracket");
    assert_int_equal(
        inventory_exclude(&roster, HOSTLISTS("N[1-3] 198.18.0.1,gw:22,ocid1"), &unmatched, &err),
        0);
    assert_taken(shown(&roster), "gw:23>gw p=23; n10");
    assert_taken(strings_join(&unmatched, " "), "N3 ocid1");
    strings_free(&unmatched);
    roster = roster_of("a1\nb1.lab\nc1");
    assert_int_equal(inventory_exclude(&roster, HOSTLISTS("a1.lab,b1.other"), NULL, &err), 0);
    assert_taken(shown(&roster), "b1.lab; c1");
}

static void joining_adds_only_new_nodes(void **state)
{
    struct roster roster = roster_of("a.lab group=x\nb");
    struct error err;

    (void)state;
    assert_int_equal(
        inventory_add("-w", &roster, HOSTLISTS("c:8,v@a", "u@a", "c"), NAMING_HOSTS, &err), 0);
    assert_int_equal(inventory_set_partners(&roster, HOSTLISTS("u@a,c", "v@a"), true, &err), 0);
    assert_taken(shown(&roster), "a.lab u=u g=x partner; b; c:8>c p=8 partner");
}

static void assert_without_duplicates(const char *text, int usual_port, const char *wanted,
                                      size_t noted)
{
    struct roster roster = roster_of(text);
    struct strings notes = {0};

    inventory_drop_duplicates(&roster, usual_port, &notes);
    assert_taken(shown(&roster), wanted);
    assert_int_equal(notes.count, noted);
    strings_free(&notes);
}

static void one_machine_is_kept_once(void **state)
{
    (void)state;
    assert_without_duplicates("a\nA:22\na:2222", 0, "a; a:2222>a p=2222", 1);
    assert_without_duplicates("a\nA:22\na:2222", 2222, "a; A:22>A p=22", 1);
    assert_without_duplicates("fd00::1\nFD00:0::0001", 0, "fd00::1", 1);
    assert_without_duplicates("n[1:2] ansible_host=198.18.0.1\n198.18.0.1", 0, "n1>198.18.0.1", 2);
    assert_without_duplicates("id,name\ni1,n\ni2,n\nn", 0, "i1 n=n; i2 n=n", 1);
}

static void the_second_of_two_instances_at_one_address_stays_as_untestable(void **state)
{
    struct roster roster = roster_of("id,ip\ni1,198.18.0.1\ni2,198.18.0.1");
    struct strings notes = {0};

    (void)state;
    roster.nodes[0].provided = roster.nodes[1].provided = true;
    inventory_drop_duplicates(&roster, 0, &notes);
    assert_int_equal(roster.node_count, 2);
    assert_null(roster.nodes[0].provision_error);
    assert_contains(roster.nodes[1].provision_error, "is also that of i1");
    roster_free(&roster);
}

static void a_title_that_reads_like_a_heading_gives_no_node(void **state)
{
    (void)state;
    assert_without_duplicates("Instances\n\nHost\nn1\nn2", 0, "n1; n2", 0);
    assert_without_duplicates("host\nnode\nn2", 0, "node; n2", 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_topology_gives_each_node_its_first_leaf),
        cmocka_unit_test(a_topology_applies_by_any_name),
        cmocka_unit_test(nodes_are_left_out_by_any_name),
        cmocka_unit_test(joining_adds_only_new_nodes),
        cmocka_unit_test(one_machine_is_kept_once),
        cmocka_unit_test(the_second_of_two_instances_at_one_address_stays_as_untestable),
        cmocka_unit_test(a_title_that_reads_like_a_heading_gives_no_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
