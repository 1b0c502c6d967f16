/* Which programs are handed to sudo. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/discover/discover.h"
#include "agent/os/root.h"
#include "tests/unit/os/stand_in.h"

enum {
    STRANGER = 4711
};

static int set_up(void **state)
{
    if (stand_in_setup(state) < 0 || chdir(stand_in_folder()) < 0 || mkdir("opt", 0755) < 0)
        return -1;
    stand_in("opt/tool", "echo \"sudo=$THROUGH_SUDO\"");
    return symlink("opt/tool", "inner") || symlink("./inner", "tool");
}

static int tear_down(void **state)
{
    return chdir("/") || stand_in_teardown(state);
}

/* `doubt` is NULL for a program that is to be trusted. */
static void assert_doubt(const char *doubt)
{
    char *path = xasprintf("%s/tool", stand_in_folder());
    struct inspector inspector = {&(struct root_access){SUDO_GRANTED}, .last_start_ms = INT64_MAX};
    struct strings answers;
    struct error err;

    stand_in_leave_root();
    assert_int_equal(root_check_program(path, &err), doubt ? -1 : 0);
    if (doubt)
        assert_contains(err.text, doubt);
    answers = inspect_each(&inspector, "tool", "\"$program\"", &(struct strings){&path, 1});
    assert_int_equal(answers.count, 1);
    assert_string_equal(answers.items[0], doubt ? "sudo=\n" : "sudo=yes\n");
    assert_int_equal(seteuid(getuid()), 0);
    strings_free(&answers);
    free(path);
}

static void a_file_or_folder_that_others_may_write_is_not_trusted_behind_links(void **state)
{
    (void)state;
    assert_doubt(NULL);
    assert_int_equal(chmod("opt", 0777), 0);
    assert_doubt("another user can change /tmp/");
    assert_int_equal(chmod("opt", 01777), 0);
    assert_doubt(NULL);
    assert_int_equal(chmod("opt/tool", 0757), 0);
    assert_doubt("/opt/tool");
}

static void nor_is_what_another_user_or_group_holds(void **state)
{
    (void)state;
    if (lchown("inner", STRANGER, 0) < 0)
        skip(); /* It takes root. */
    assert_doubt("/inner");
    assert_int_equal(lchown("inner", 0, 0), 0);
    assert_int_equal(chown("opt", 0, STRANGER), 0);
    assert_doubt(NULL);
    assert_int_equal(chmod("opt", 0775), 0);
    assert_doubt("/opt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_file_or_folder_that_others_may_write_is_not_trusted_behind_links, set_up, tear_down),
        cmocka_unit_test_setup_teardown(nor_is_what_another_user_or_group_holds, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
