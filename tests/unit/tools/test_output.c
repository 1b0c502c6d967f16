#include <unistd.h>

#include <stdlib.h>

#include "agent/tools/tool.h"
#include "tests/unit/tools/tool_bench.h"

#define CARD "0000:0c:00.0"

static const struct tool_result *expect_pass(const char *tool, const char *device)
{
    return expect(tool, device, TOOL_PASS, TOOL_NO_REASON);
}

static void healthy_tools_pass_and_their_values_are_kept(void **state)
{
    (void)state;
    add_hca("mlx5_10", CARD);
    install_healthy_tools();
    run_tools(PATIENCE_MS);
    assert_int_equal(results.tool_count, 9);
    expect("mlxlink", NULL, TOOL_SKIPPED, TOOL_NOT_INSTALLED);
    assert_values(expect_pass("mst", NULL), CARD "=mlx5_10");
    assert_values(expect_pass("mlxconfig", CARD),
                  "device_type=ConnectX7; part_number=MCX75310AAS-NEA_Ax; link_type_p1=IB(1)");
    assert_values(
        expect_pass("mlxfwmanager", CARD),
        "device_type=ConnectX7; psid=MT_0000000838; firmware=28.39.1002; uefi=14.32.0012");
    assert_values(expect_pass("flint", CARD),
                  "image_type=FS4; firmware=28.39.1002; psid=MT_0000000838; security=secure-fw");
    assert_values(expect_pass("mlxfwreset", CARD),
                  "pci_reset=Supported (default); tool_owns_reset=Not supported");
    assert_values(expect_pass("ibstatus", "mlx5_10"),
                  "state=4: ACTIVE; rate=400 Gb/sec (4X NDR); link_layer=InfiniBand");
    assert_values(expect_pass("ibv_devinfo", "mlx5_10"),
                  "transport=InfiniBand; firmware=28.39.1002; state=PORT_ACTIVE, PORT_DOWN");
    assert_values(expect_pass("ofed_info", NULL), "ofed=MLNX_OFED_LINUX-23.10-0.5.5.0");
    assert_string_equal(expect_pass("flint", CARD)->hca, "mlx5_10");
}

static void firmware_that_waits_for_a_reset_is_named(void **state)
{
    const struct tool_result *result;

    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in_prints("flint", "Image type:            FS4\nFW Version:            28.41.1000\n"
                             "FW Version(Running):   28.39.1002");
    stand_in_prints("mlxfwmanager", "  Device Type: ConnectX7\n  Part Number: X\n  PSID: MT_1\n"
                                    "     FW             28.41.1000     N/A\n"
                                    "     FW (Running)   28.39.1002     N/A");
    run_tools(PATIENCE_MS);
    result = expect("flint", CARD, TOOL_PASS, TOOL_RESET_PENDING);
    assert_values(result, "image_type=FS4; pending_firmware=28.41.1000; firmware=28.39.1002");
    result = expect("mlxfwmanager", CARD, TOOL_PASS, TOOL_RESET_PENDING);
    assert_string_equal(tool_result_value(result, "pending_firmware"), "28.41.1000");
}

static void no_tool_passes_on_silence_or_garbage(void **state)
{
    const char *tools[] = {"mst",     "mlxconfig", "mlxfwmanager", "flint",    "mlxfwreset",
                           "mlxlink", "ibstatus",  "ibv_devinfo",  "ofed_info"};
    const char *scripts[] = {":", "printf '\\033[2J\\377\\000 ConnectX'; yes | head -c 2000000",
                             "echo 'MST modules:\nImage type:\nFW Version:'"};

    (void)state;
    add_hca("mlx5_0", CARD);
    for (size_t s = 0; s < COUNT_OF(scripts); s++) {
        for (size_t i = 0; i < COUNT_OF(tools); i++)
            stand_in(tools[i], "%s", scripts[s]);
        run_tools(PATIENCE_MS);
        assert_int_equal(results.tool_count, COUNT_OF(tools));
        for (size_t i = 0; i < results.tool_count; i++) {
            expect(tools[i], results.tools[i].device, TOOL_FAIL, TOOL_BAD_OUTPUT);
            assert_true(strlen(results.tools[i].detail) < 2000);
        }
    }
}

static void a_failure_is_told_from_what_is_no_fault(void **state)
{
    const struct {
        const char *script;
        bool lockdown;
        enum tool_status status;
        enum tool_reason reason;
    } cases[] = {
        {"echo 'Image type: FS4\nFW Version: 1'; exit 1", false, TOOL_FAIL, TOOL_ERROR},
        {"echo '-E- Cannot open Device. MFE_CR_ERROR' >&2; exit 1", false, TOOL_FAIL, TOOL_ERROR},
        {"echo '-E- Cannot open Device. MFE_CR_ERROR'; exit 1", true, TOOL_SKIPPED, TOOL_LOCKDOWN},
        {"echo 'Operation not permitted'; exit 1", true, TOOL_SKIPPED, TOOL_LOCKDOWN},
        {"echo 'error while loading shared libraries'; exit 127", true, TOOL_FAIL, TOOL_ERROR},
        {"kill -s KILL $$", true, TOOL_FAIL, TOOL_ERROR},
        {"echo '-E- Unsupported device'; exit 3", false, TOOL_SKIPPED, TOOL_UNSUPPORTED},
        {"echo '-E- MFE_SEM_LOCKED' >&2; exit 1", false, TOOL_SKIPPED, TOOL_BUSY},
        {"echo '-E- Permission denied. MFE_CR_ERROR'; exit 1", false, TOOL_SKIPPED,
         TOOL_NEEDS_ROOT},
    };

    (void)state;
    add_hca("mlx5_0", CARD);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        node.lockdown = cases[i].lockdown;
        stand_in("flint", "%s", cases[i].script);
        run_tools(PATIENCE_MS);
        expect("flint", CARD, cases[i].status, cases[i].reason);
    }
}

static void a_card_that_mlxfwmanager_cannot_open_fails(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in_prints("mlxfwmanager",
                    "  Device Type:      N/A\n  Part Number:      --\n"
                    "  PSID:             \n  Status:           Failed to open device");
    run_tools(PATIENCE_MS);
    expect("mlxfwmanager", CARD, TOOL_FAIL, TOOL_BAD_OUTPUT);
}

static void an_empty_rdma_column_of_mst_is_a_lost_device_and_not_a_name(void **state)
{
    const struct tool_result *result;

    (void)state;
    add_hca("mlx5_0", CARD);
    add_bare_card("0000:0c:00.1")->bonded = true;
    add_bare_card("0000:2a:00.0");
    add_bare_card("0001:41:00.0");
    add_bare_card("0000:58:00.0")->driver = xstrdup("vfio-pci");
    stand_in_prints("mst", MST_HEAD "ConnectX7(rev:0) NA 0c:00.0      mlx5_0   net-ib0   0\n\n"
                                    "ConnectX7(rev:0) NA 0c:00.1               net-eth1  0\n\n"
                                    "ConnectX7(rev:0) NA 2a:00.0                         1\n\n"
                                    "ConnectX7(rev:0) NA 0001:41:00.0          net-eth2  -1\n\n"
                                    "ConnectX7(rev:0) NA 58:00.0                         1\n\n"
                                    "GB100(rev:0)     NA 9a:00.0                         1");
    run_tools(PATIENCE_MS);
    result = expect("mst", NULL, TOOL_FAIL, TOOL_NO_RDMA_DEVICE);
    assert_string_equal(result->detail, "no RDMA device on 0000:2a:00.0, 0001:41:00.0");
    assert_values(result, CARD "=mlx5_0");
}

static void an_mst_that_knows_none_of_the_cards_does_not_pass(void **state)
{
    (void)state;
    add_hca("mlx4_0", CARD);
    stand_in_prints("mst", "MST modules:\n------------\nPCI Devices:\n\n\tNo devices were found.");
    run_tools(PATIENCE_MS);
    expect("mst", NULL, TOOL_SKIPPED, TOOL_UNSUPPORTED);
}

static void the_real_mstflint_fails_on_a_card_that_is_not_there(void **state)
{
    const char *nowhere = "ffff:ff:1f.7";

    (void)state;
    add_hca("absent0", nowhere);
    stand_in("mstflint", "exec mstflint \"$@\"");
    stand_in("mstconfig", "exec mstconfig \"$@\"");
    run_tools(PATIENCE_MS);
    if (geteuid() == 0)
        assert_contains(expect("flint", nowhere, TOOL_FAIL, TOOL_ERROR)->detail, "Cannot open");
    else
        assert_contains(expect("flint", nowhere, TOOL_SKIPPED, TOOL_NEEDS_ROOT)->detail,
                        "Cannot open");
    assert_contains(expect("mlxconfig", nowhere, TOOL_FAIL, TOOL_ERROR)->detail, "Failed to open");
}

/* As mstflint words them, in flint_io.cpp, mtcr_common.c, mflash.c and mlxfwresetlib. */
static void a_tool_that_is_busy_or_cannot_serve_the_card_is_skipped(void **state)
{
    static const struct {
        char *printed;
        enum tool_reason reason;
    } cases[] = {
        {"-E- Cannot open Device: " CARD ". Can not obtain Flash semaphore.", TOOL_BUSY},
        {"-E- Failed to query: Semaphore locked", TOOL_BUSY},
        {"-E- Failed to send Register MCAM: ME_ICMD_STATUS_SEMAPHORE_TO (523).", TOOL_BUSY},
        {"-E- Timed out trying to take the ICMD semaphore", TOOL_BUSY},
        {"-E- Register access failed, device is busy", TOOL_BUSY},
        {"-E- There is no supported reset-level.", TOOL_UNSUPPORTED},
        {"-E- Failed to send Register MFRL: Register not supported (264).", TOOL_UNSUPPORTED},
        {"-E- ICMD interface is not supported for this device", TOOL_UNSUPPORTED},
        {"-E- The tool is not supported on virtual machines.", TOOL_UNSUPPORTED},
        {"-E- Timed out polling on the ICMD busy-bit to clear", TOOL_ERROR},
        {"-E- Firmware internal error", TOOL_ERROR},
        {"Reset-levels:\n0: Driver, PCI link  -Not Supported\n-E- CRSpace access error",
         TOOL_ERROR},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process_result run = {PROCESS_EXITED, 1, cases[i].printed, ""};
        struct tool_result result = {0};

        tool_judge(&(struct tool){.needs_root = true}, &node, &run, &result);
        if (result.reason != cases[i].reason)
            fail_msg("%s: %s", tool_reason_names[result.reason], result.detail);
        assert_int_equal(result.status, result.reason == TOOL_ERROR ? TOOL_FAIL : TOOL_SKIPPED);
        free(result.detail);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(healthy_tools_pass_and_their_values_are_kept),
        TOOL_TEST(firmware_that_waits_for_a_reset_is_named),
        TOOL_TEST(no_tool_passes_on_silence_or_garbage),
        TOOL_TEST(a_failure_is_told_from_what_is_no_fault),
        TOOL_TEST(a_card_that_mlxfwmanager_cannot_open_fails),
        TOOL_TEST(an_empty_rdma_column_of_mst_is_a_lost_device_and_not_a_name),
        TOOL_TEST(an_mst_that_knows_none_of_the_cards_does_not_pass),
        TOOL_TEST(the_real_mstflint_fails_on_a_card_that_is_not_there),
        TOOL_TEST(a_tool_that_is_busy_or_cannot_serve_the_card_is_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
