#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/unit/discover/tree.h"

/* Root of a user namespace may configure a network namespace of its own. */
static bool enter_private_network(void)
{
    uid_t uid = getuid();
    FILE *map;

    if (unshare(CLONE_NEWNET) == 0)
        return true;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0 || !(map = fopen("/proc/self/uid_map", "w")))
        return false;
    fprintf(map, "0 %u 1\n", uid);
    return fclose(map) == 0;
}

static void the_kernel_gives_the_default_routes_of_the_main_table(void **state)
{
    static const char commands[] = "link add front type veth peer name rail\n"
                                   "link set front up\n"
                                   "link set rail up\n"
                                   "address add 198.18.0.2/24 dev front label front:1\n"
                                   "address add 198.18.1.2/27 dev rail\n"
                                   "route add default metric 100 nexthop via 198.18.0.1 dev front "
                                   "nexthop via 198.18.1.1 dev rail\n"
                                   "route add default via 198.18.1.1 metric 900\n"
                                   "route add default via 198.18.1.1 table 7\n"
                                   "rule add from 198.18.1.2 table 7\n"
                                   "route add unreachable default metric 5\n"
                                   "route add ::/0 dev rail table 1000 metric 1\n"
                                   "route add ::/0 dev front metric 50\n";
    struct host host;
    FILE *ip;

    (void)state;
    if (!enter_private_network())
        skip();
    host_read(&host);
    assert_false(host.source_routing);
    host_free(&host);
    ip = popen("PATH=$PATH:/usr/sbin:/sbin ip -batch -", "w");
    assert_non_null(ip);
    fputs(commands, ip);
    assert_int_equal(pclose(ip), 0);

    host_read(&host);
    assert_true(host.source_routing);
    assert_int_equal(host.route_count, 3);
    assert_strings(&host.routes[0].netdevs, "front rail");
    assert_strings(&host.routes[1].netdevs, "rail");
    assert_strings(&host.routes[2].netdevs, "front");
    assert_true(host.routes[0].metric == 100 && host.routes[1].metric == 900);
    assert_true(!host.routes[1].ipv6 && host.routes[2].ipv6 && host.routes[2].metric == 50);

    tree_ethernet("front", NULL);
    discover_node_on(tree_root, &host, &node);
    assert_strings(&found_netdev("front")->addresses, "198.18.0.2/24");
    assert_true(found_netdev("front")->default_route);
    host_free(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(the_kernel_gives_the_default_routes_of_the_main_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
