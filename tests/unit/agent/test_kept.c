/* What --keep leaves on a node, when its name is taken already. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/self.h"
#include "common/alloc.h"
#include "tests/unit/unit.h"

static void a_link_of_that_name_is_neither_written_nor_removed_through(void **state)
{
    char other[] = "/tmp/railcheck-other-XXXXXX";
    char *tag = xasprintf("railcheck-%016x", (unsigned)getpid());
    char *taken = xasprintf("/tmp/%s", tag), *log = xasprintf("/var/tmp/%s/agent.log", tag);
    struct strings removed = {0};
    struct stat about;
    struct error err;
    int log_fd;

    (void)state;
    assert_non_null(mkdtemp(other));
    assert_int_equal(symlink(other, taken), 0);
    assert_int_equal(self_keep(tag, &log_fd, &err), 0);
    close(log_fd);
    assert_int_equal(stat(log, &about), 0);
    assert_int_equal(about.st_mode & 077, 0);
    assert_int_equal(self_remove_kept(tag, &removed, &err), 0);
    assert_int_equal(access(log, F_OK), -1);
    assert_int_equal(access(taken, F_OK), -1);
    assert_int_equal(rmdir(other), 0);
    strings_free(&removed);
    free(log);
    free(taken);
    free(tag);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_of_that_name_is_neither_written_nor_removed_through),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
