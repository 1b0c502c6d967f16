#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "tests/unit/discover/tree.h"

static void the_running_machine_describes_itself(void **state)
{
    struct utsname system;
    struct rlimit limit;

    (void)state;
    assert_int_equal(uname(&system), 0);
    assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    discover_node("/sys/class/..", &node);
    assert_text(node.kernel, system.release);
    assert_text(node.hostname, system.nodename);
    assert_int_equal(strlen(node.boot_id), 36);
    assert_int_equal(node.memlock_bytes,
                     limit.rlim_max == RLIM_INFINITY ? INT64_MAX : limit.rlim_max);
    assert_true(strings_contain(&found_netdev("lo")->addresses, "127.0.0.1/8"));
}

static void the_ofed_release_is_found_in_its_script(void **state)
{
    const char *cases[][2] = {
        {"if [ \"X$1\" == \"X-s\" ]; then echo MLNX_OFED_LINUX-5.8-1.0.1.1:; exit 0; fi\n"
         "MLNX_OFED_LINUX-5.8-1.0.1.1 (OFED-5.8-1.0.1):",
         "MLNX_OFED_LINUX-5.8-1.0.1.1"},
        {"echo OFED-internal-24.10-1.1.4:", "OFED-internal-24.10-1.1.4"},
        {"echo no OFED-here", NULL},
        {NULL, NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *release = host_ofed_release(cases[i][0]);

        assert_text(release, cases[i][1]);
        free(release);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(the_running_machine_describes_itself),
        TREE_TEST(the_ofed_release_is_found_in_its_script),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
