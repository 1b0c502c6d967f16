"""What a rail should reach."""
from .case import cut, start, test, used_port
from .rails import TWO_RAILS
from .report import Campaign, place


def expect_true_ceilings(campaign):
    for port in campaign.used:
        stated = campaign.hcas[place(port)]["ceiling_gbps"]
        campaign.require(stated and abs(stated / port["loaded_gbps"] - 1) < 0.06,
                         f"{place(port)} carries {port['loaded_gbps']:.0f} Gb/s, and its ceiling "
                         f"is given as {stated}")


def expect_fleet_fails_at(twin, gbps):
    campaign = Campaign(twin)
    campaign.expect_healthy()
    expect_true_ceilings(campaign)
    twin.plant("slow", "all", "all", f"{gbps}gbit")
    Campaign(twin).expect_status(1)


@test()
def a_gen5_path_lowers_the_ceiling_of_an_800g_card():
    with start("connectx-8-on-gen5", 2) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        expect_true_ceilings(campaign)
        campaign.expect_note(r"line rate.*not proved.*PCIe")


@test()
def hidden_uplinks_are_named_as_the_hosts_limit():
    with start("azure-ndv4", 4) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_finding("warning", "PCIe uplink.* 108 Gb/s", cause="pcie")
        planted = cut(twin, used_port(twin, "node2"))
        Campaign(twin).expect_named_exactly(planted)


@test()
def two_devices_of_one_port_share_its_rate():
    with start("socket-direct", 2) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        expect_true_ceilings(campaign)


@test()
def few_dimms_are_named_as_the_hosts_memory():
    with start("few-dimms", 2) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_finding("warning", "host's memory.* 122 Gb/s", cause="memory")


def expect_trained_down_links_named(*flags):
    for speed in ("8x16", "5x16"):
        with start("hgx-h100-ib", 3, TWO_RAILS + "gbps = 200\nper_switch = 2") as twin:
            twin.plant("pcie", *flags, "all", "all", speed)
            campaign = Campaign(twin)
            campaign.expect_status(1)
            campaign.expect_finding("fault", rf"\b{speed[0]}(\.0)? GT/s", cause="pcie")
            campaign.expect_finding("fault", r"\b0000:\w\w:\w\w\.0", cause="pcie")
            stated = {campaign.hcas[place(port)]["ceiling_gbps"] or 0 for port in campaign.used}
            campaign.require(min(stated) > 190, f"the ceilings should stay, and are {stated}")


@test()
def every_card_trained_down_is_a_fault_that_names_the_link():
    expect_trained_down_links_named()


@test()
def every_uplink_trained_down_is_a_fault_that_names_the_link():
    expect_trained_down_links_named("--uplink")


@test()
def a_lag_has_the_rate_of_all_its_members():
    with start("roce-lag", 2) as twin:
        Campaign(twin, "--expect", "rate=400").expect_healthy()
        expect_fleet_fails_at(twin, 130)


@test()
def a_dead_member_of_a_lag_is_a_finding():
    with start("roce-lag", 3) as twin:
        port = used_port(twin, "node2")
        twin.plant("member-down", *place(port))
        campaign = Campaign(twin)
        campaign.expect_status(1)
        campaign.expect_finding("fault", r"member", node="node2", hca=port["hca"])
        campaign.expect_blamed_only([campaign.port(*place(port))])


@test()
def a_dead_member_of_every_lag_does_not_pass():
    with start("roce-lag", 2) as twin:
        twin.plant("member-down", "all", "all")
        campaign = Campaign(twin)
        campaign.expect_status(1)
        campaign.expect_finding("fault", r"member")


@test()
def a_driver_that_says_100_for_400_does_not_lower_the_floor():
    with start("broadcom-old-kernel", 2) as twin:
        expect_fleet_fails_at(twin, 70)


@test()
def a_multi_plane_function_that_says_200_for_800_does_not_lower_the_floor():
    with start("multi-plane-vf", 2) as twin:
        expect_fleet_fails_at(twin, 180)


def expect_tcp_passes_at(campaign, gbps):
    campaign.expect_healthy()
    streams = [each for each in campaign.measurements if each["check"] == "iperf3"]
    campaign.require(streams and all(each["status"] == "pass" and gbps * 0.9 < each["gbps"] <= gbps
                                     for each in streams),
                     f"iperf3 should pass at about {gbps} Gb/s")


@test()
def tcp_over_a_bond_is_held_to_one_member():
    with start("front-bond", 2) as twin:
        expect_tcp_passes_at(Campaign(twin), 25)
    with start("front-bond", 2, "front.cap_gbps = 8") as twin:
        Campaign(twin).expect_status(1)


@test()
def tcp_in_a_guest_has_no_floor_from_the_link():
    changes = f'platform = "guest"\nfront = {{ gbps = 100, cap_gbps = 24 }}\n{TWO_RAILS}'
    with start("hgx-h100-ib", 2, changes) as twin:
        expect_tcp_passes_at(Campaign(twin), 24)
