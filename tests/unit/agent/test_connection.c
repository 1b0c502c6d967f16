#include "agent/connection.h"
#include "tests/unit/protocol/scratch.h"

/* From a node whose firewall had dropped all of one login's packets for 72 s. */
static const char tcp[] =
    "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout\n"
    "   0: 00000000:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0\n"
    "   1: 0300000A:0016 FE00000A:D762 01 00000000:00000000 02:000AFC73 00000000     0        0\n"
    "   2: 0300000A:0016 FE00000A:E416 01 00000370:00000000 01:00000D18 00000008     0        0\n";

static bool is_dead(const char *ssh_connection)
{
    return connection_is_dead(-1, ssh_connection, ".");
}

static void only_the_login_whose_packets_go_unacknowledged_is_dead(void **state)
{
    (void)state;
    assert_false(is_dead("10.0.0.254 58390 10.0.0.3 22"));
    scratch_write("tcp", tcp);
    assert_true(is_dead("10.0.0.254 58390 10.0.0.3 22"));
    assert_false(is_dead("10.0.0.254 55138 10.0.0.3 22"));
    assert_false(is_dead("10.0.0.253 58390 10.0.0.3 22"));
    assert_false(is_dead("nonsense"));
    assert_false(is_dead(NULL));
}

static void a_login_to_a_socket_of_ipv6_is_found_too(void **state)
{
    (void)state;
    scratch_write("tcp6", "   0: L 000080FE000000000000000001000000:1000 01 0:0 01:0 0000000A 0\n"
                          "   1: L 0000000000000000FFFF0000FE00000A:1001 01 0:0 01:0 00000008 0\n"
                          "   2: L 0000000000000000FFFF0000FE00000A:1002 01 0:0 01:0 00000007 0\n");
    assert_true(is_dead("fe80::1%eth0 4096 fe80::2%eth0 22"));
    assert_true(is_dead("10.0.0.254 4097 10.0.0.3 22"));
    assert_false(is_dead("10.0.0.254 4098 10.0.0.3 22"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_the_login_whose_packets_go_unacknowledged_is_dead),
        TEST(a_login_to_a_socket_of_ipv6_is_found_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
