"""Fleets whose nodes or ports are unlike, with a fault where the rules have least to go on."""
import json

from .case import cut, start, test
from .report import Campaign, Report

STORAGE = """
networks.store.addresses = "shared"
[cards.store]
model = "connectx-7"
pci = "0000:e1:00"
names = "mlx5_20"
link = "ethernet"
gbps = 200
used = true
"""

OTHER_ORDER = """
[[variants]]
nodes = "even"
product = "Model B"
cards.rails = { pci = "0000:{29,3b,aa,bb}:00", names = "mlx5_{0,1,4,5}", rails = [1, 0, 3, 2] }
"""


def port_of(twin, node, hca):
    return next(port for port in twin.ports() if (port["node"], port["hca"]) == (node, hca))


def cut_rdma(twin, node, hca):
    twin.plant("cut", "--keep-ip", node, hca)
    return port_of(twin, node, hca), "no-traffic"


def run_with_history(twin, *options):
    done = twin.railcheck("run", *options, "--format", "json")
    return Report(twin.ports(), done.returncode, json.loads(done.stdout))


def statuses(campaign):
    return " ".join(node["status"] for node in campaign.nodes.values())


@test()
def two_dead_cards_do_not_make_a_slower_rail_vanish():
    with start("two-fabrics", 5, "variants = []" + STORAGE) as twin:
        planted = [cut_rdma(twin, node, "mlx5_20") for node in ("node1", "node3")]
        Campaign(twin).expect_named_exactly(*planted)


@test()
def a_slower_rail_that_has_been_tested_stays_a_rail():
    with start("two-fabrics", 2, "variants = []" + STORAGE) as twin:
        run_with_history(twin).expect_healthy()
        planted = cut_rdma(twin, "node2", "mlx5_20")
        for _ in range(2):
            run_with_history(twin).expect_named_exactly(planted)


@test()
def a_look_at_the_links_does_not_make_a_rail_of_a_network_without_rdma():
    with start("two-fabrics", 3, "variants = []" + STORAGE) as twin:
        for node in ("node1", "node2", "node3"):
            cut_rdma(twin, node, "mlx5_20")
        for checks in (["--checks", "links"], [], ["--checks", "links,ping"], []):
            run_with_history(twin, *checks).expect_status(0)


@test()
def a_down_port_of_the_only_node_of_its_model_is_a_fault():
    for nodes, node, hca in ((2, "node1", "mlx5_3"), (3, "node2", "mlx5_4")):
        with start("two-models", nodes, OTHER_ORDER) as twin:
            twin.plant("down", node, hca)
            campaign = Campaign(twin)
            campaign.expect_finding("fault", kind="port-down", node=node, hca=hca)
            campaign.expect_blamed_only([campaign.port(node, hca)])


@test()
def a_model_whose_card_is_down_on_all_its_nodes_is_untested():
    with start("two-models", 4) as twin:
        for node in ("node2", "node4"):
            twin.plant("down", node, "mlx5_4")
        campaign = Campaign(twin)
        campaign.require(statuses(campaign) == "good untested good untested", "B is untested")


@test()
def unaddressed_rails_are_not_passed_over_for_one_faster_port():
    changes = """
cards.compute.addressed = false
cards.s = { model = "connectx-7", pci = "0000:e1:00", names = "mlx5_20", link = "infiniband", \
gbps = 400, used = true }"""
    with start("oci-h100", 2, changes) as twin:
        planted = cut(twin, port_of(twin, "node2", "mlx5_3"))
        Campaign(twin).expect_named_exactly(planted)


@test()
def an_idle_port_without_an_address_does_not_fail_a_node_with_one_rail():
    changes = """
cards.f = { model = "connectx-6-dx", pci = "0000:e2:00", names = "mlx5_9", link = "ethernet", \
gbps = 100, network = "none", used = false }"""
    with start("oci-optimized3", 2, changes) as twin:
        Campaign(twin).expect_healthy()


@test()
def a_device_file_that_one_rail_of_four_lacks_gets_a_warning():
    changes = """
variants = []
[cards.compute]
pci = "0000:{1a,4d,9c,cc}:00"
names = "mlx5_{0..3}"
device_file = [true, true, false, true]"""
    with start("two-fabrics", 2, changes) as twin:
        Campaign(twin).expect_finding("warning", "/dev/infiniband for mlx5_2", node="node1")


@test()
def a_pod_that_was_given_more_does_not_convict_the_others():
    changes = """
[[variants]]
nodes = [2]
cards.compute.device_file = [false, true, true, false]"""
    with start("pods-one-device-file", 4, changes) as twin:
        Campaign(twin).expect_blamed_only([])


@test()
def options_that_limit_the_probes_blame_nothing_among_two_models():
    for changes in ("", OTHER_ORDER):
        with start("two-models", 4, changes) as twin:
            for options in ("--exclude-hca=mlx5_5", "--exclude-hca=mlx5_0", "--checks=ping"):
                campaign = Campaign(twin, options)
                campaign.expect_status(0)
                campaign.expect_blamed_only([])


@test()
def a_card_in_another_slot_is_not_missing_for_want_of_a_probe():
    changes = """
[[variants]]
nodes = [3]
cards.compute = { pci = "0000:{1a,9d}:00", names = "mlx5_{0,2}" }"""
    with start("two-fabrics", 4, changes) as twin:
        Campaign(twin, "--checks", "links").expect_status(0)


@test()
def nodes_on_separate_fabrics_are_not_held_against_each_other():
    for change in ('link = "ethernet"\n[networks.west]\naddresses = "shared"', "gbps = 200",
                   'pci = "0000:{1a,4d,9c,cc}:00"\nnames = "mlx5_{0..3}"'):
        west = '[[variants]]\nnodes = "even"\n[variants.cards.compute]\nnetwork = "west"\n'
        with start("two-fabrics", 6, west + change) as twin:
            Campaign(twin).expect_healthy()


@test()
def a_node_without_a_partner_on_its_fabric_is_not_convicted_by_another():
    with start("two-fabrics", 4) as twin:
        campaign = Campaign(twin, "-w", "node[1-3]")
        campaign.require(statuses(campaign) == "good untested good", "node2 has no partner")
        twin.plant("cut", "node1", "all")
        campaign = Campaign(twin)
        campaign.require(statuses(campaign) == "suspect good suspect good", "either may be bad")


@test()
def a_fabric_without_a_subnet_manager_is_one_fault():
    with start("two-fabrics", 6) as twin:
        for node in ("node2", "node4", "node6"):
            twin.plant("no-sm", node)
        campaign = Campaign(twin)
        campaign.require([fault["kind"] for fault in campaign.faults] == ["fabric"], "one fault")


@test()
def ports_of_unequal_rate_may_share_a_link_evenly():
    changes = """
variants = []
cards.compute = { pci = "0000:1a:00", names = "mlx5_0", uplink = "16x16" }
networks.s.addresses = "per-rail"
cards.s = { model = "connectx-6-dx", pci = "0000:1b:00", functions = 2, names = "mlx5_{1,2}", \
link = "ethernet", gbps = 100, behind = "compute:0", used = true }"""
    with start("two-fabrics", 2, changes) as twin:
        Campaign(twin).expect_healthy()


@test()
def a_physical_function_is_no_rail_when_its_virtual_one_has_no_address():
    with start("spectrum-x", 3) as twin:
        port = next(port for port in twin.ports() if port["node"] == "node2" and port["used"])
        twin.plant("no-address", "node2", port["hca"])
        campaign = Campaign(twin)
        kinds = [finding["kind"] for finding in campaign.findings]
        campaign.require(kinds == ["not-ready"], "it should be the only finding")
