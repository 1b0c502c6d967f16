/* mlxlink, with output in the form that mstflint's source gives it. */
#include <stdlib.h>

#include "tests/unit/tools/tool_bench.h"

#define CARD "0000:0c:00.0"
#define HEAD "\nOperational Info\n----------------\n"

static void a_link_s_figures_are_kept_without_their_colours(void **state)
{
    char *calls;

    (void)state;
    add_hca("mlx5_0", CARD);
    stand_in_prints("mstlink",
                    HEAD "State                           : \033[32mActive\n"
                         "\033[0mPhysical state                  : \033[32mLinkUp\n"
                         "\033[0mFEC                             : \033[32mRS-FEC - (544,514)\n"
                         "\033[0mFEC Capability                  : other\n"
                         "Vendor Serial Number            : MT2301FT00042\n"
                         "Temperature [C]                 : 51 [-5..75]\n"
                         "Tx Power Current [dBm]          : N/A\n"
                         "Raw Physical BER Per Lane       : 1E-9,1E-9\n"
                         "Raw Physical BER                : 2E-9\n\033");
    run_tools(PATIENCE_MS);
    assert_values(expect("mlxlink", CARD, TOOL_PASS, TOOL_NO_REASON),
                  "state=Active; fec=RS-FEC - (544,514); cable_serial=MT2301FT00042; "
                  "temperature_c=51 [-5..75]; raw_ber=2E-9");
    calls = stand_in_file("calls");
    assert_string_equal(calls, "mstlink -d " CARD " -m -c\n");
    free(calls);
}

static void neither_its_absence_nor_a_missing_cable_is_a_failure(void **state)
{
    (void)state;
    add_hca("mlx5_0", CARD);
    run_tools(PATIENCE_MS);
    expect("mlxlink", NULL, TOOL_SKIPPED, TOOL_NOT_INSTALLED);

    stand_in("mlxlink", "echo '" HEAD "State   : Polling'; echo 'No plugged cable' >&2; exit 1");
    run_tools(PATIENCE_MS);
    assert_values(expect("mlxlink", CARD, TOOL_PASS, TOOL_NO_REASON), "state=Polling");

    stand_in("mlxlink", "echo '-E- Device is not supported' >&2; exit 1");
    run_tools(PATIENCE_MS);
    expect("mlxlink", CARD, TOOL_SKIPPED, TOOL_UNSUPPORTED);

    stand_in("mlxlink", "echo '-E- Failed to open device' >&2; exit 1");
    run_tools(PATIENCE_MS);
    expect("mlxlink", CARD, TOOL_FAIL, TOOL_ERROR);

    stand_in_prints("mlxlink", "something else");
    run_tools(PATIENCE_MS);
    expect("mlxlink", CARD, TOOL_FAIL, TOOL_BAD_OUTPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TOOL_TEST(a_link_s_figures_are_kept_without_their_colours),
        TOOL_TEST(neither_its_absence_nor_a_missing_cable_is_a_failure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
