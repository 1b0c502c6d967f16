"""The RDMA engine and the counters."""
from .case import cut, slow, start, test, used_port
from .rails import TWO_RAILS
from .report import Campaign, place


def expect_dirty_cable_named(kind, changes=TWO_RAILS):
    with start(kind, 3, changes) as twin:
        port = used_port(twin, "node2")
        twin.plant("dirty", *place(port), "1G")
        campaign = Campaign(twin)
        campaign.expect_finding(kind="errors", node="node2", hca=port["hca"])
        campaign.expect_blamed_only([port])


@test()
def a_dirty_infiniband_cable_is_named():
    expect_dirty_cable_named("hgx-h100-ib")


@test()
def a_dirty_roce_cable_is_named():
    expect_dirty_cable_named("hgx-h100-roce")


@test()
def a_dirty_cable_of_a_lag_is_named():
    expect_dirty_cable_named("roce-lag", "")


@test()
def loss_is_not_excused_as_congestion():
    with start("hgx-h100-roce", 4, TWO_RAILS) as twin:
        port, _ = planted = slow(twin, used_port(twin, "node2"))
        twin.plant("dirty", *place(port), "1M")
        campaign = Campaign(twin)
        campaign.expect_named_exactly(planted)
        campaign.require(not any(each["figures"].get("congested") for each in campaign.transfers()),
                         "no transfer should be marked as congested")


@test()
def lost_packets_are_stored_with_the_transfer_that_lost_them():
    with start("hgx-h100-roce", 2, TWO_RAILS) as twin:
        port = used_port(twin, "node2")
        twin.plant("dirty", *place(port), "1M")
        campaign = Campaign(twin)
        for transfer in campaign.transfers():
            rose = [transfer["figures"][end].get("counters", {}) for end in ("from", "to")]
            lossy = "packet_seq_err" in rose[0] and "out_of_sequence" in rose[1]
            campaign.require(lossy == (port in campaign.ends(transfer)),
                             f"only the dirty rail should count lost packets: {transfer}")


@test()
def a_steady_transfer_ends_early_with_the_figure_of_a_long_one():
    """One rail, since each thread of the twin has a clock of its own."""
    with start("hgx-h100-ib", 2, TWO_RAILS) as twin:
        rail = ["--hca", used_port(twin, "node1")["hca"]]
        short, long = Campaign(twin, *rail), Campaign(twin, *rail, "--duration", "3")
        short.require(len(short.transfers("pass")) == len(long.transfers("pass")) == 4,
                      "each should have four transfers")
        for early, late in zip(short.transfers(), long.transfers()):
            short.require(200 <= early["figures"]["window_ms"] < 300
                          and abs(late["figures"]["window_ms"] - 3000) < 10
                          and abs(early["gbps"] / late["gbps"] - 1) < 0.01, f"{early} and {late}")


@test()
def ecn_marks_are_taken_for_congestion():
    with start("hgx-h100-roce", 2, TWO_RAILS) as twin:
        twin.plant("congest", "node2", "mlx5_1", "40%")
        campaign = Campaign(twin)
        campaign.require(any(each["figures"].get("congested") for each in campaign.transfers()),
                         "a transfer should be marked as congested")


@test()
def corruption_is_found_and_the_share_that_was_checked_is_stated():
    """One byte in 12 MiB. A last pass of 16 MiB alone would miss it one time in four."""
    with start("hgx-h100-ib", 3, TWO_RAILS, small_buffers=False) as twin:
        port = used_port(twin, "node2")
        twin.plant("corrupt", *place(port), "12M")
        campaign = Campaign(twin)
        campaign.expect_named_exactly((port, "corrupt"))
        for figures in (transfer["figures"] for transfer in campaign.transfers("pass")):
            campaign.require(figures["checked_bytes"] > figures["buffer_bytes"]
                             and 0 < figures["checked_share"] < 0.01,
                             f"more than one pass should be compared, and a share given: {figures}")


@test()
def a_connectx_gets_the_time_to_say_that_its_retries_are_exceeded():
    with start("hgx-h100-ib", 3, TWO_RAILS) as twin:
        cut(twin, used_port(twin, "node2"))
        Campaign(twin).expect_finding("fault", "retry counter exceeded", node="node2")


@test()
def a_roce_port_that_answers_no_arp_is_named():
    for addresses in ("shared", "per-port"):
        changes = f'networks.compute.addresses = "{addresses}"\n{TWO_RAILS}'
        with start("hgx-h100-roce", 4, changes) as twin:
            port = used_port(twin, "node2")
            twin.plant("cut", "--cold", *place(port))
            Campaign(twin).expect_named_exactly((port, "no-traffic"))


@test()
def a_limited_key_at_index_0_is_passed_over():
    with start("hgx-h100-ib", 2, TWO_RAILS) as twin:
        twin.plant("pkeys", "all", "all", "0x7fff,0x8012")
        Campaign(twin).expect_healthy()
        twin.plant("pkeys", "all", "all", "0x7fff")
        campaign = Campaign(twin)
        campaign.require(campaign.status != 0, "two limited members cannot talk")
        campaign.expect_finding(pattern="partition")


def expect_own_counters_are_read(kind, changes=""):
    with start(kind, 3, changes) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.require(all(each["figures"]["counted"] for each in campaign.transfers()),
                         "the counters should have shown each transfer's bytes")
        twin.plant("traffic", "node3", "all", "30%")
        Campaign(twin).expect_finding("warning", kind="busy", node="node3")


@test()
def mlx5_counters_prove_the_route_and_show_a_job():
    expect_own_counters_are_read("hgx-h100-roce", TWO_RAILS)


@test()
def irdma_counters_prove_the_route_and_show_a_job():
    for family in ("ipv4", "ipv6"):
        expect_own_counters_are_read("intel-e810", f'networks.rails.family = "{family}"')


@test()
def counters_that_lag_by_a_second_are_not_taken_for_a_job():
    with start("broadcom-old-kernel", 4) as twin:
        planted = slow(twin, used_port(twin, "node3"))
        campaign = Campaign(twin)
        campaign.expect_named_exactly(planted)
        campaign.require(all(finding["kind"] != "busy" for finding in campaign.findings),
                         "no node should be busy")


@test()
def bnxt_re_congestion_counters_are_known():
    with start("broadcom-old-kernel", 2) as twin:
        twin.plant("congest", *place(used_port(twin, "node2")), "40%")
        campaign = Campaign(twin)
        campaign.require(any(each["figures"].get("congested") for each in campaign.transfers()),
                         "a transfer should be marked as congested")


@test()
def the_traffic_class_of_nccl_conf_is_tested_and_noted():
    with start("hgx-h100-roce", 2, TWO_RAILS) as twin:
        Campaign(twin).expect_note(r"class 0")
        twin.plant("file", "all", "/etc/nccl.conf", "NCCL_IB_TC=106\n")
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_note(r"106.*nccl\.conf|nccl\.conf.*106")
        campaign.require(all(each["figures"][end]["tos"] == 106 for each in campaign.transfers()
                             for end in ("from", "to")), "each end should use class 106")


@test()
def storage_traffic_on_a_port_that_is_left_out_makes_no_node_busy():
    with start("spectrum-x-disabled-pfs", 2) as twin:
        twin.plant("traffic", "all", "mlx5_8", "40gbit")
        Campaign(twin, "--exclude-hca", "mlx5_8").expect_healthy()
