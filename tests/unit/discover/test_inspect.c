/* 802.1X, switches and root's files, on a made-up root folder with stand-ins for the programs. */
#include <stdlib.h>
#include <unistd.h>

#include "agent/discover/discover.h"
#include "tests/unit/os/stand_in.h"

#define INSPECT_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

static struct inspector inspector;
static struct root_access root_access;
static struct node_facts node;
static char *root;

/* In the root folder, where `put FILE TEXT` also makes the folders on the way. */
static void shell(const char *script)
{
    const char *const argv[] = {"prepare", NULL};
    struct process_result run;
    struct error err;

    stand_in(
        "prepare",
        "set -e; umask 022; cd $here\nput() { mkdir -p \"${1%%/*}\"; echo \"$2\" >\"$1\"; }\n%s",
        script);
    assert_int_equal(process_run(&(struct process_spec){argv, NULL, PATIENCE_MS}, &run, &err), 0);
    assert_string_equal(run.err, "");
    process_result_free(&run);
}

/* mlx5_0 and mlx5_1 are Ethernet, with eth0 and eth1; mlx5_2 is InfiniBand. */
static int setup(void **state)
{
    if (stand_in_setup(state) < 0)
        return -1;
    root = xstrdup(getenv("PATH"));
    root_access = (struct root_access){0};
    inspector = (struct inspector){&root_access, root};
    shell("for n in 0 1 2; do port=sys/class/infiniband/mlx5_$n/ports/1\n"
          "  put $port/state '4: ACTIVE'; put $port/link_layer Ethernet\n"
          "  put sys/class/infiniband/mlx5_$n/parent eth$n; put sys/class/net/eth$n/type 1\n"
          "done; put $port/link_layer InfiniBand; : >calls; chmod 666 calls");
    stand_in("smpquery", ":"); /* The real one is in sbin, which is searched whatever PATH is. */
    return 0;
}

static int teardown(void **state)
{
    free(root);
    schema_free(&node_facts_schema, &node);
    return stand_in_teardown(state);
}

static void inspect(bool brief)
{
    schema_free(&node_facts_schema, &node);
    inspect_node(&inspector, &(struct discovery_request){.brief = brief}, &node);
    assert_int_equal(node.hca_count, 3);
}

static const struct port_facts *port(size_t hca)
{
    return &node.hcas[hca].ports[0];
}

static void assert_calls(const char *expected)
{
    char *calls = stand_in_file("calls");

    assert_string_equal(calls, expected);
    free(calls);
}

static void assert_switch(size_t hca, const char *id, const char *name, const char *switch_port)
{
    assert_true(text_equal(port(hca)->switch_id, id));
    assert_true(text_equal(port(hca)->switch_name, name));
    assert_true(text_equal(port(hca)->switch_port, switch_port));
}

static void programs_whose_daemons_do_not_run_are_not_asked(void **state)
{
    (void)state;
    shell("put sys/class/infiniband/mlx5_2/ports/1/state '1: DOWN'");
    stand_in_prints("wpa_cli", "");
    stand_in_prints("lldpcli", "");
    stand_in_prints("lldptool", "");
    stand_in_prints("sudo", "");
    stand_in_leave_root();
    inspect(false);
    assert_calls("");
    assert_int_equal(port(0)->dot1x, DOT1X_UNKNOWN);
}

static void the_supplicant_says_whether_a_port_is_let_in(void **state)
{
    (void)state;
    shell("put var/run/wpa_supplicant/eth0; put var/run/wpa_supplicant/eth1");
    stand_in("wpa_cli", "echo wpa_state=ASSOCIATED; echo Supplicant PAE state=AUTHENTICATING\n"
                        "case $4 in eth0) echo suppPortStatus=Authorized ;;\n"
                        "*) echo suppPortStatus=Unauthorized ;; esac");
    inspect(true);
    assert_int_equal(port(0)->dot1x, DOT1X_AUTHORIZED);
    assert_int_equal(port(1)->dot1x, DOT1X_UNAUTHORIZED);
    assert_string_equal(port(1)->dot1x_detail, "AUTHENTICATING");

    stand_in("wpa_cli", "echo 'Failed to connect: Permission denied' >&2; exit 255");
    inspect(true);
    assert_int_equal(port(1)->dot1x, DOT1X_UNKNOWN);
}

static void oci_s_setup_shows_a_supplicant_that_is_still_to_come(void **state)
{
    (void)state;
    shell("mkdir -p opt/oci-hpc/oci-cn-auth");
    inspect(true);
    assert_int_equal(port(0)->dot1x, DOT1X_NOT_STARTED);
    assert_int_equal(port(2)->dot1x, DOT1X_UNKNOWN);

    shell("put etc/systemd/system/wpa_supplicant-wired@eth1.service");
    inspect(true);
    assert_int_equal(port(0)->dot1x, DOT1X_UNKNOWN);
    assert_int_equal(port(1)->dot1x, DOT1X_NOT_STARTED);
}

static void a_device_file_is_looked_for(void **state)
{
    (void)state;
    shell("for n in 0 1; do put sys/class/infiniband_verbs/uverbs$n/ibdev mlx5_$n; done\n"
          "put dev/infiniband/uverbs0");
    inspect(true);
    assert_false(node.hcas[0].lacks_device_file);
    assert_true(node.hcas[1].lacks_device_file);
}

#define NEIGHBOUR(netdev, id)                                                                      \
    "{\"name\":\"" netdev "\",\"chassis\":[{\"id\":[{\"type\":\"mac\",\"value\":\"" id "\"}],"     \
    "\"name\":[{\"value\":\"leaf\\u001b1\"}]}],\"port\":[{\"id\":[{\"type\":\"mac\","              \
    "\"value\":\"0:1\"}],\"descr\":[{\"value\":\"swp7\"}]}]}"

static void lldpd_names_the_switch_unless_a_port_hears_several(void **state)
{
    (void)state;
    shell("put var/run/lldpd.socket");
    stand_in_prints("lldpcli", "{\"lldp\":[{\"interface\":[" NEIGHBOUR("eth0", "a") "," NEIGHBOUR(
                                   "eth1", "a") "," NEIGHBOUR("eth1", "b") ",7,{}]}]}");
    inspect(false);
    assert_switch(0, "a", "leaf\\x1b1", "swp7");
    assert_switch(1, NULL, NULL, NULL);

    stand_in_prints("lldpcli", "{\"lldp\":");
    inspect(false);
    assert_switch(0, NULL, NULL, NULL);
}

static void lldpad_and_an_infiniband_neighbour_name_theirs(void **state)
{
    (void)state;
    shell("put var/run/lldpad.pid");
    stand_in("lldptool", "[ $4 = eth1 ] && printf 'Chassis ID TLV\\n\\tMAC: 02:00:00:00:00:01\\n"
                         "Port ID TLV\\n\\tIfname: Ethernet1/7\\nSystem Name TLV\\n\\tleaf2\\n'");
    stand_in_prints("smpquery", "NodeType:........................Switch\n"
                                "SystemGuid:......................0x0000000000200001\n"
                                "Guid:............................0x0000000000200000\n"
                                "LocalPort:.......................17\n"
                                "Node Description:...........MF0;leaf3:MQM9700/U1");
    inspect_node(&inspector, &(struct discovery_request){.silent = true}, &node);
    assert_calls("");
    inspect(false);
    assert_switch(0, NULL, NULL, NULL);
    assert_switch(1, "02:00:00:00:00:01", "leaf2", "Ethernet1/7");
    assert_switch(2, "0x0000000000200000", "MF0;leaf3:MQM9700/U1", "17");
    assert_calls("smpquery -t 200 -C mlx5_2 -P 1 -D nodeinfo 0,1\n"
                 "smpquery -t 200 -C mlx5_2 -P 1 -D nodedesc 0,1\n");
}

static void root_s_files_come_through_sudo_and_a_refusal_is_not_asked_again(void **state)
{
    (void)state;
    shell("put sys/class/dmi/id/product_serial S1; chmod 0 sys/class/dmi/id/product_serial");
    stand_in("od", "[ $THROUGH_SUDO ] && echo 2349XK1 | od $1 $2 $3 $4");
    stand_in_leave_root();
    inspect(false);
    assert_string_equal(node.serial, "2349XK1");

    assert_int_equal(seteuid(getuid()), 0);
    stand_in("sudo", "echo refused >>$here/calls; exit 1");
    stand_in_leave_root();
    root_access.sudo = SUDO_UNASKED;
    inspect(false);
    inspect(false);
    assert_null(node.serial);
    assert_calls("refused\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        INSPECT_TEST(programs_whose_daemons_do_not_run_are_not_asked),
        INSPECT_TEST(the_supplicant_says_whether_a_port_is_let_in),
        INSPECT_TEST(oci_s_setup_shows_a_supplicant_that_is_still_to_come),
        INSPECT_TEST(a_device_file_is_looked_for),
        INSPECT_TEST(lldpd_names_the_switch_unless_a_port_hears_several),
        INSPECT_TEST(lldpad_and_an_infiniband_neighbour_name_theirs),
        INSPECT_TEST(root_s_files_come_through_sudo_and_a_refusal_is_not_asked_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
