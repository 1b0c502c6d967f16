#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/tools/tool_bench.h"

#define CARD "0000:0c:00.0"

static void assert_calls(const char *expected)
{
    char *calls = stand_in_file("calls");

    assert_string_equal(calls, expected);
    free(calls);
}

static void only_queries_are_run(void **state)
{
    (void)state;
    add_hca("mlx5_10", CARD);
    install_healthy_tools();
    run_tools(PATIENCE_MS);
    assert_calls("mst status -v\nofed_info -s\nmlxconfig -d " CARD " q\n"
                 "mlxfwmanager -d " CARD " --query\nflint -d " CARD " q\n"
                 "mlxfwreset -d " CARD " q\nibstatus mlx5_10\nibv_devinfo -d mlx5_10\n");
}

static void odd_names_and_addresses_reach_no_tool(void **state)
{
    (void)state;
    add_hca("-h", "0c:00.0");
    add_hca("a *", "0000:0c:00.0 burn");
    install_healthy_tools();
    run_tools(PATIENCE_MS);
    assert_calls("ofed_info -s\n");
    expect("flint", "0c:00.0", TOOL_SKIPPED, TOOL_NOT_RUN);
    expect("ibstatus", "a *", TOOL_SKIPPED, TOOL_NOT_RUN);
}

static void mstflint_s_names_are_accepted_and_the_rest_is_missing(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in_prints("mstflint", "Image type: FS4\nFW Version: 28.39.1002");
    run_tools(PATIENCE_MS);
    assert_contains(expect("flint", CARD, TOOL_PASS, TOOL_NO_REASON)->program, "/mstflint");
    expect("mst", NULL, TOOL_MISSING, TOOL_NOT_INSTALLED);
    expect("mlxfwmanager", NULL, TOOL_MISSING, TOOL_NOT_INSTALLED);
    expect("ofed_info", NULL, TOOL_SKIPPED, TOOL_NOT_INSTALLED);
}

static void an_absent_tool_is_skipped_where_no_card_could_use_it(void **state)
{
    (void)state;
    stand_in_prints("flint", "");
    run_tools(PATIENCE_MS);
    assert_int_equal(results.tool_count, 9);
    expect("mst", NULL, TOOL_MISSING, TOOL_NOT_INSTALLED);
    expect("flint", NULL, TOOL_SKIPPED, TOOL_NO_CARD);

    add_hca("mlx5_0", NULL);
    run_tools(PATIENCE_MS);
    expect("mst", NULL, TOOL_SKIPPED, TOOL_NO_CARD);
    expect("ofed_info", NULL, TOOL_SKIPPED, TOOL_NO_CARD);
    expect("ibv_devinfo", NULL, TOOL_MISSING, TOOL_NOT_INSTALLED);

    add_hca("mlx5_1", CARD)->virtual_function = true;
    run_tools(PATIENCE_MS);
    expect("mst", NULL, TOOL_SKIPPED, TOOL_VIRTUAL_FUNCTION);
    expect("flint", CARD, TOOL_SKIPPED, TOOL_VIRTUAL_FUNCTION);
    expect("ofed_info", NULL, TOOL_SKIPPED, TOOL_NOT_INSTALLED);
    assert_calls("");
}

static void management_devices_are_skipped(void **state)
{
    (void)state;
    add_hca("admin0", CARD)->management = true;
    add_hca("mlx5_0", CARD);
    add_hca("mlx5_1", "0000:05:00.0")->management = true;
    install_healthy_tools();
    run_tools(PATIENCE_MS);
    assert_string_equal(expect("flint", CARD, TOOL_PASS, TOOL_NO_REASON)->hca, "mlx5_0");
    expect("flint", "0000:05:00.0", TOOL_SKIPPED, TOOL_MANAGEMENT);
    expect("ibv_devinfo", "admin0", TOOL_SKIPPED, TOOL_MANAGEMENT);
}

static void flash_recovery_is_a_fault_with_or_without_tools(void **state)
{
    (void)state;
    add_bare_card(CARD)->flash_recovery = true;
    run_tools(PATIENCE_MS);
    assert_contains(expect("flint", CARD, TOOL_FAIL, TOOL_FLASH_RECOVERY)->detail,
                    "flash recovery");
    install_healthy_tools();
    run_tools(PATIENCE_MS);
    expect("flint", CARD, TOOL_FAIL, TOOL_FLASH_RECOVERY);
    assert_calls("mst status -v\nofed_info -s\n");
}

static void only_the_firmware_tools_go_through_sudo(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in("flint", "echo \"Image type: $THROUGH_SUDO\nFW Version: 1\"");
    stand_in("ofed_info", "echo OFED-1$THROUGH_SUDO");
    stand_in_leave_root();
    run_tools(PATIENCE_MS);
    assert_values(expect("flint", CARD, TOOL_PASS, TOOL_NO_REASON), "image_type=yes; firmware=1");
    assert_values(expect("ofed_info", NULL, TOOL_PASS, TOOL_NO_REASON), "ofed=OFED-1");
}

static void a_tool_that_another_user_could_replace_is_skipped(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    install_healthy_tools();
    assert_int_equal(chmod(stand_in_folder(), 0777), 0);
    stand_in_leave_root();
    run_tools(PATIENCE_MS);
    assert_contains(expect("flint", CARD, TOOL_SKIPPED, TOOL_NEEDS_ROOT)->detail,
                    "another user can change");
}

static void a_sudo_that_refuses_is_asked_once_and_breaks_no_tool(void **state)
{
    char *refusals;

    (void)state;
    add_hca("mlx5_0", CARD);
    install_healthy_tools();
    stand_in("sudo", "printf x >>$here/refusals; echo 'sudo: a password is required' >&2; exit 1");
    stand_in_leave_root();
    run_tools(PATIENCE_MS);
    assert_contains(expect("flint", CARD, TOOL_SKIPPED, TOOL_NEEDS_ROOT)->detail,
                    "a password is required");
    expect("mst", NULL, TOOL_SKIPPED, TOOL_NEEDS_ROOT);
    expect("ibv_devinfo", "mlx5_0", TOOL_PASS, TOOL_NO_REASON);
    refusals = stand_in_file("refusals");
    assert_string_equal(refusals, "x");
    free(refusals);
}

static void a_tool_that_crashes_or_is_busy_for_a_while_is_run_again(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in("ibv_devinfo", "mkdir $here/crashed && kill -s SEGV $$\n"
                            "printf 'hca_id: a\\ntransport: b\\nstate: c'");
    stand_in("flint", "echo 'Image type: FS4'\n"
                      "if mkdir $here/1 || mkdir $here/2; then echo '-E- Semaphore locked'\n"
                      "else echo 'FW Version: 1'; fi");
    stand_in("ibstatus", "echo ibstatus >>$here/calls; exit 1");
    run_tools(6000);
    expect("ibv_devinfo", "mlx5_0", TOOL_PASS, TOOL_NO_REASON);
    assert_values(expect("flint", CARD, TOOL_PASS, TOOL_NO_REASON), "image_type=FS4; firmware=1");
    assert_string_equal(expect("ibstatus", "mlx5_0", TOOL_FAIL, TOOL_ERROR)->hca, "mlx5_0");
    assert_calls("ibstatus\nibstatus\n");
}

static void mlxfwmanager_finds_no_file_to_open(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in("mlxfwmanager", "printf 'Device Type: [%%s]\\nPart Number: b\\nPSID: c' \"$(ls -A)\"");
    assert_int_equal(chdir(stand_in_folder()), 0);
    stand_in_leave_root();
    run_tools(PATIENCE_MS);
    assert_int_equal(chdir("/"), 0);
    assert_values(expect("mlxfwmanager", CARD, TOOL_PASS, TOOL_NO_REASON),
                  "device_type=[]; part_number=b; psid=c");
}

/* It outlasts its limit, and the 2 s after which other firmware tools get the signal. */
static void mlxfwreset_never_gets_sigterm(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in("mlxfwreset",
             "trap 'echo TERM >>$here/calls' TERM; sleep 2.6; echo done >>$here/calls");
    run_tools(200);
    expect("mlxfwreset", CARD, TOOL_FAIL, TOOL_TIMEOUT);
    assert_calls("done\n");
}

static void a_tool_that_hangs_fails_at_its_limit(void **state)
{
    (void)state;
    stand_in("ofed_info", "echo OFED-1; sleep 600");
    run_tools(1000);
    expect("ofed_info", NULL, TOOL_FAIL, TOOL_TIMEOUT);
}

static void hanging_tools_cannot_take_for_ever(void **state)
{
    const char *names[] = {"a", "b", "c", "d", "e", "f", "g"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_hca(names[i], CARD);
    stand_in("ibstatus", "sleep 600");
    run_tools(50);
    expect("ibstatus", "g", TOOL_SKIPPED, TOOL_NOT_RUN);
}

/* Each run locks its card, and ends only when the other card's run has begun too. */
static void cards_run_side_by_side_and_each_has_one_tool_at_a_time(void **state)
{
    const char *functions[] = {CARD, "0000:0c:00.1", "0000:8c:00.0", "0000:2a:00.0"};

    (void)state;
    add_hca("mlx5_0", functions[0])->system_guid = xstrdup("b83f:d203:00a1:0030");
    add_hca("mlx5_1", functions[1]);
    add_hca("mlx5_2", functions[2])->system_guid = xstrdup("b83f:d203:00a1:0030");
    add_hca("mlx5_3", functions[3]);
    stand_in("flint", "case $2 in *2a*) card=b other=a ;; *) card=a other=b ;; esac\n"
                      "mkdir $here/lock-$card || exit 1\n"
                      "touch $here/began-$card\n"
                      "until sleep 0.05; [ -e $here/began-$other ]; do :; done\n"
                      "rmdir $here/lock-$card; echo 'Image type: FS4\nFW Version: 1'");
    run_tools(PATIENCE_MS);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        expect("flint", functions[i], TOOL_PASS, TOOL_NO_REASON);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(only_queries_are_run),
        TOOL_TEST(odd_names_and_addresses_reach_no_tool),
        TOOL_TEST(mstflint_s_names_are_accepted_and_the_rest_is_missing),
        TOOL_TEST(an_absent_tool_is_skipped_where_no_card_could_use_it),
        TOOL_TEST(management_devices_are_skipped),
        TOOL_TEST(flash_recovery_is_a_fault_with_or_without_tools),
        TOOL_TEST(only_the_firmware_tools_go_through_sudo),
        TOOL_TEST(a_tool_that_another_user_could_replace_is_skipped),
        TOOL_TEST(a_sudo_that_refuses_is_asked_once_and_breaks_no_tool),
        TOOL_TEST(a_tool_that_crashes_or_is_busy_for_a_while_is_run_again),
        TOOL_TEST(mlxfwmanager_finds_no_file_to_open),
        TOOL_TEST(mlxfwreset_never_gets_sigterm),
        TOOL_TEST(a_tool_that_hangs_fails_at_its_limit),
        TOOL_TEST(hanging_tools_cannot_take_for_ever),
        TOOL_TEST(cards_run_side_by_side_and_each_has_one_tool_at_a_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
