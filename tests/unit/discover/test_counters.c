#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "common/clock.h"
#include "tests/unit/discover/tree.h"

#define PORT "class/infiniband/mlx5_0/ports/1/"

static const char *const statistics[] = {"rx_packets", "rx_prio3_pause", "tx_pause_ctrl_phy",
                                         "rx_priority_0_xoff_frames_of_nic"};

/* No interface here counts pause frames, so this answers for the driver of "rail0". */
int ioctl(int fd, unsigned long request, ...)
{
    struct ifreq *ask;
    uint32_t command;
    va_list args;

    (void)fd;
    va_start(args, request);
    ask = va_arg(args, struct ifreq *);
    va_end(args);
    errno = ENODEV;
    if (request != SIOCETHTOOL || !text_equal(ask->ifr_name, "rail0"))
        return -1;
    memcpy(&command, ask->ifr_data, sizeof command);
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        void *answer = ask->ifr_data;

        if (command == ETHTOOL_GDRVINFO)
            ((struct ethtool_drvinfo *)answer)->n_stats = COUNT_OF(statistics);
        else if (command == ETHTOOL_GSTATS)
            ((struct ethtool_stats *)answer)->data[i] = 10 * i;
        else
            memcpy(((struct ethtool_gstrings *)answer)->data + i * ETH_GSTRING_LEN, statistics[i],
                   strlen(statistics[i]));
    }
    return 0;
}

static void an_ethernet_port_has_the_pauses_and_carrier_losses_of_its_interface(void **state)
{
    struct counters counters;

    (void)state;
    tree_file("rail0", PORT "gid_attrs/ndevs/0");
    tree_file("4", "class/net/rail0/carrier_down_count");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_int_equal(counters.count, 4);
    assert_int_equal(counters_value(&counters, "carrier_down_count"), 4);
    assert_int_equal(counters_value(&counters, "rx_prio3_pause"), 10);
    assert_int_equal(counters_value(&counters, "tx_pause_ctrl_phy"), 20);
    /* A name may fill its field, with no end mark. */
    assert_int_equal(counters_value(&counters, statistics[3]), 30);
    schema_free(&counters_schema, &counters);
}

static void a_port_has_the_pcie_error_totals_of_its_card(void **state)
{
    struct counters counters;

    (void)state;
    tree_function("0000:0c:00.0", CONNECTX_7);
    tree_hca("mlx5_0", "0000:0c:00.0");
    tree_port("mlx5_0", 1, "InfiniBand");
    tree_file("RxErr 2\nBadTLP 5\nTOTAL_ERR_COR 7",
              "bus/pci/devices/0000:0c:00.0/aer_dev_correctable");
    tree_file("DLP 0\nTOTAL_ERR_FATAL 0", "bus/pci/devices/0000:0c:00.0/aer_dev_fatal");
    tree_file("DLP 3", "bus/pci/devices/0000:0c:00.0/aer_dev_nonfatal");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_int_equal(counters_value(&counters, "aer_dev_correctable"), 7);
    assert_int_equal(counters_value(&counters, "aer_dev_fatal"), 0);
    assert_int_equal(counters_value(&counters, "aer_dev_nonfatal"), UNKNOWN);
    schema_free(&counters_schema, &counters);
}

static void unreadable_counters_are_unknown_and_the_rest_are_read(void **state)
{
    struct counters counters;

    (void)state;
    tree_file("N/A (no PMA)", PORT "counters/symbol_error");
    tree_unreadable(PORT "counters/port_xmit_wait");
    tree_file("0", PORT "counters/link_downed");
    tree_file("18446744073709551615", PORT "counters/port_rcv_data");
    tree_file("5000000000", PORT "hw_counters/out_of_sequence");
    tree_file("0", PORT "hw_counters/link_downed");
    tree_file("0", PORT "hw_counters/lifespan");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_int_equal(counters.count, 5);
    assert_text(counters.items[4].name, "symbol_error");
    assert_int_equal(counters.items[4].value, UNKNOWN);
    assert_int_equal(counters_value(&counters, "port_xmit_wait"), UNKNOWN);
    assert_int_equal(counters_value(&counters, "link_downed"), 0);
    assert_int_equal(counters_value(&counters, "port_rcv_data"), INT64_MAX);
    assert_int_equal(counters_value(&counters, "out_of_sequence"), 5000000000);
    schema_free(&counters_schema, &counters);
}

static void the_kernel_s_cache_is_waited_out(void **state)
{
    int64_t start_ms = clock_now_ms();
    struct counters counters;

    (void)state;
    tree_file("150", PORT "hw_counters/lifespan");
    discover_counters(tree_root, "mlx5_0", 1, &counters);
    assert_true(clock_now_ms() - start_ms >= 150);
    assert_int_equal(counters.count, 0);
}

static void a_port_that_is_not_there_has_no_counters(void **state)
{
    struct counters counters;

    (void)state;
    tree_file("0", PORT "counters/link_downed");
    discover_counters(tree_root, "mlx5_0", 2, &counters);
    assert_int_equal(counters.count, 0);
    discover_counters(tree_root, "../infiniband/mlx5_0", 1, &counters);
    assert_int_equal(counters.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(an_ethernet_port_has_the_pauses_and_carrier_losses_of_its_interface),
        TREE_TEST(a_port_has_the_pcie_error_totals_of_its_card),
        TREE_TEST(unreadable_counters_are_unknown_and_the_rest_are_read),
        TREE_TEST(the_kernel_s_cache_is_waited_out),
        TREE_TEST(a_port_that_is_not_there_has_no_counters),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
