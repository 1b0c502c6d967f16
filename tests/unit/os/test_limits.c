/* A limit cannot be raised again, so each case runs in a process of its own. */
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/os/limits.h"
#include "common/alloc.h"
#include "common/text.h"
#include "tests/unit/unit.h"

static void a_limit_explains_only_what_it_can_cause(void **state)
{
    static const struct {
        struct rlimit limit;
        const char *failure, *named;
        int resource;
        bool local;
    } cases[] = {
        {{20, 20}, "ping died of signal 11", "(ulimit -n 20): ping died", RLIMIT_NOFILE, true},
        {{20, 20}, "no reply to 3 pings", NULL, RLIMIT_NOFILE, false},
        {{20, 512}, "ping died of signal 11", NULL, RLIMIT_NOFILE, true},
        {{20, 512}, "socket: Too many open files", "(ulimit -n 512)", RLIMIT_NOFILE, false},
        {{500, 500},
         "fork: Resource temporarily unavailable",
         "(ulimit -u 500)",
         RLIMIT_NPROC,
         true},
        {{500, 500}, "recv: Resource temporarily unavailable", NULL, RLIMIT_NPROC, false},
        {{4096, 4096}, "iperf3 died of signal 25", "(ulimit -f 4)", RLIMIT_FSIZE, true},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        int status;

        if (fork() == 0) {
            char *said;

            if (setrlimit((unsigned)cases[i].resource, &cases[i].limit) < 0 ||
                limits_raise(&err) < 0)
                _exit(2);
            said = limits_explain(cases[i].failure, cases[i].local);
            _exit(cases[i].named ? !said || !strstr(said, cases[i].named) : said != NULL);
        }
        assert_true(wait(&status) > 0);
        if (status != 0)
            fail_msg("case %zu, %s: wait status %d", i, cases[i].failure, status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_limit_explains_only_what_it_can_cause)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
