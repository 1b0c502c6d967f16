#include "agent/vnic/plan.h"
#include "agent/vnic/vnic.h"
#include "common/address.h"
#include "tests/unit/protocol/scratch.h"

#define OWN_MAC "02:00:17:00:00:0A"

static const struct interface primary = {2,    "eth0", {2, 0, 0x17, 0, 0, 1}, 9000,
                                         true, true,   .addressed = true};
static const struct interface plugged = {3, "eth1", {2, 0, 0x17, 0, 0, 10}, 1500};
static const struct vnic plain = {OWN_MAC, "198.18.1.9/24"};

static struct network network_of(struct interface *interfaces, size_t count)
{
    return (struct network){interfaces, count, .primary = primary.index};
}

static void assert_plan(const struct network *network, const struct vnic *vnic, const char *wanted)
{
    struct changes changes;
    struct strings words = {0};
    struct error err;

    assert_int_equal(plan_vnic(network, vnic, &changes, &err), 1);
    for (size_t i = 0; i < changes.count; i++)
        *APPEND(words.items, words.count) = change_describe(&changes.items[i]);
    assert_taken(strings_join(&words, "; "), wanted);
    strings_free(&words);
    schema_free(&changes_schema, &changes);
}

#define ROUTING(name)                                                                              \
    "the address 198.18.1.9/24 of " name "; the route to the subnet of " name                      \
    "; the rule for packets from 198.18.1.9"

static void new_interface_gets_the_primary_mtu_unless_the_provider_names_one(void **state)
{
    struct network network = network_of((struct interface[]){primary, plugged}, 2);
    struct vnic vnic = plain;

    (void)state;
    assert_plan(&network, &vnic, "the MTU 9000 of eth1; the link of eth1; " ROUTING("eth1"));
    vnic.mtu = 1500;
    assert_plan(&network, &vnic, "the link of eth1; " ROUTING("eth1"));
}

static void it_waits_for_the_mac_and_passes_over_an_enslaved_twin(void **state)
{
    struct interface all[] = {primary, plugged, plugged};
    struct network network = network_of(all, 2);
    struct changes changes;
    struct error err;

    (void)state;
    all[1] = (struct interface){4, "vf0", {2, 0, 0x17, 0, 0, 10}, 1500, .enslaved = true};
    assert_int_equal(plan_vnic(&network, &plain, &changes, &err), 0);
    assert_int_equal(changes.count, 0);
    network.interface_count = 3;
    assert_plan(&network, &plain, "the MTU 9000 of eth1; the link of eth1; " ROUTING("eth1"));
}

static void configured_vnic_is_not_touched_and_another_interface_s_address_is_refused(void **state)
{
    struct interface all[] = {primary, plugged};
    struct network network = network_of(all, 2);
    struct interface_address address = {.index = plugged.index};
    struct changes changes;
    struct error err;

    (void)state;
    all[1].up = true;
    assert_true(prefix_parse("198.18.1.9/32", &address.prefix));
    network.addresses = &address;
    network.address_count = 1;
    assert_plan(&network, &plain, "");
    address.index = primary.index;
    assert_int_equal(plan_vnic(&network, &plain, &changes, &err), -1);
    assert_contains(err.text, "taken by eth0");
}

static void vlan_on_the_primary_nic_never_changes_that_nic(void **state)
{
    struct network network = network_of((struct interface[]){primary}, 1);
    struct vnic vnic = {OWN_MAC, "198.18.1.9/24", NULL, 7, 9216, "02:00:17:00:00:01"};

    (void)state;
    assert_plan(&network, &vnic,
                "the interface vnic2.7 for VLAN 7; the link of vnic2.7; " ROUTING("vnic2.7"));
    vnic.mtu = 1500;
    assert_plan(
        &network, &vnic,
        "the interface vnic2.7 for VLAN 7; the MTU 1500 of vnic2.7; the link of vnic2.7; " ROUTING(
            "vnic2.7"));
}

static void vlan_that_exists_is_used(void **state)
{
    struct interface all[] = {
        primary, plugged, {4, "eth1.7", {2, 0, 0x17, 0, 0, 10}, 1500, .vlan = 7, .parent = 3}};
    struct network network = network_of(all, 3);
    struct vnic vnic = {OWN_MAC, "198.18.1.9/24", NULL, 7};

    (void)state;
    assert_plan(&network, &vnic,
                "the MTU 9000 of eth1; the link of eth1; the MTU 9000 of eth1.7; the link of "
                "eth1.7; " ROUTING("eth1.7"));
}

static void table_is_one_that_nothing_uses(void **state)
{
    struct network network = network_of((struct interface[]){primary, plugged}, 2);
    struct changes changes;
    struct error err;

    (void)state;
    network.tables = (uint32_t[]){PLAN_FIRST_TABLE + 1, PLAN_FIRST_TABLE};
    network.table_count = 2;
    assert_int_equal(plan_vnic(&network, &plain, &changes, &err), 1);
    assert_int_equal(changes.items[changes.count - 1].number, PLAN_FIRST_TABLE + 2);
    schema_free(&changes_schema, &changes);
}

static void missing_interface_is_given_up_in_time(void **state)
{
    struct node_setup setup = {"railcheck-0123456789abcdef", false, plain, 200};
    struct strings made = {0};
    struct error err;

    (void)state;
    assert_int_equal(vnic_configure(&setup, &made, &err), -1);
    assert_contains(err.text, "no interface with the MAC " OWN_MAC " appeared within 0.2 s");
    assert_int_equal(made.count, 0);
}

static void link_that_another_has_come_to_use_is_not_taken_down(void **state)
{
    struct network network = network_of((struct interface[]){primary, plugged}, 2);

    (void)state;
    assert_true(plan_keeps(&network, &(struct change){CHANGE_UP, primary.index}));
    assert_true(plan_keeps(&network, &(struct change){CHANGE_MTU, primary.index}));
    assert_false(plan_keeps(&network, &(struct change){CHANGE_ADDRESS, primary.index}));
    assert_false(plan_keeps(&network, &(struct change){CHANGE_UP, plugged.index}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_interface_gets_the_primary_mtu_unless_the_provider_names_one),
        cmocka_unit_test(it_waits_for_the_mac_and_passes_over_an_enslaved_twin),
        cmocka_unit_test(configured_vnic_is_not_touched_and_another_interface_s_address_is_refused),
        cmocka_unit_test(vlan_on_the_primary_nic_never_changes_that_nic),
        cmocka_unit_test(vlan_that_exists_is_used),
        cmocka_unit_test(table_is_one_that_nothing_uses),
        cmocka_unit_test(missing_interface_is_given_up_in_time),
        cmocka_unit_test(link_that_another_has_come_to_use_is_not_taken_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
