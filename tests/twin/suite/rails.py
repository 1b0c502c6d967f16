"""What is taken for a rail."""
import ipaddress

from .case import cut, start, test, used_port
from .report import Campaign, place

TWO_RAILS = """
cards.ethernet = false
[cards.compute]
pci = "0000:{1a,9c}:00"
names = "mlx5_{0,1}"
gpu_pci = []
"""


def expect_only_used_ports_tested(campaign):
    others = sorted(campaign.tested() - {place(port) for port in campaign.used})
    campaign.require(not others, f"these are no rails, and were tested: {others}")


@test()
def virtual_functions_with_the_addresses_are_the_rails():
    with start("spectrum-x", 2) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        expect_only_used_ports_tested(campaign)


@test()
def a_storage_card_does_not_hide_a_dead_virtual_function():
    with start("spectrum-x-disabled-pfs", 3) as twin:
        planted = cut(twin, used_port(twin, "node2"))
        Campaign(twin).expect_named_exactly(planted)


@test()
def a_second_front_end_port_with_no_address_gets_a_note():
    changes = 'cards.ethernet.state = ["active", "down", "active", "down"]'
    with start("hgx-h100-roce", 3, changes) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        expect_only_used_ports_tested(campaign)
        campaign.expect_note(r"mlx5_(7|\[.*7.*\]).*address")


@test()
def infiniband_under_the_default_route_is_a_rail():
    with start("ipoib-default-route", 3) as twin:
        planted = cut(twin, used_port(twin, "node2"))
        Campaign(twin).expect_named_exactly(planted)


@test()
def the_nvswitch_mark_covers_its_whole_card():
    for login in ("root", "user"):
        with start("hgx-b200", 2, f'login = "{login}"') as twin:
            campaign = Campaign(twin)
            campaign.expect_healthy()
            expect_only_used_ports_tested(campaign)


@test()
def cards_of_two_models_meet_their_own_rail():
    with start("two-models", 4) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.require(all(len({end["rail"] for end in campaign.ends(transfer)}) == 1
                             for transfer in campaign.transfers()), "each should meet its own rail")


@test()
def each_of_two_fabrics_is_tested_within_itself():
    with start("two-fabrics", 6) as twin:
        for order in ("135246", "412536"):
            campaign = Campaign(twin, "-w", ",".join(f"node{number}" for number in order))
            campaign.expect_healthy()
            campaign.expect_note(r"(2|two|separate) fabrics")


@test()
def drawn_virtual_functions_are_matched_by_their_card():
    with start("pods-drawn-vfs", 5) as twin:
        planted = cut(twin, used_port(twin, "node4"))
        campaign = Campaign(twin)
        campaign.expect_named_exactly(planted)
        campaign.require(all(len({end["pci"][:7] for end in campaign.ends(transfer)}) == 1
                             for transfer in campaign.transfers()), "each should meet its own card")


@test()
def hcas_that_a_pod_was_not_given_get_a_note():
    with start("pods-one-device-file", 3) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_note(r"device file|/dev/infiniband")


@test()
def a_host_that_has_lent_its_cards_to_a_pod_is_untested():
    for gone in ("interface_visible", "visible"):
        changes = f"{TWO_RAILS}[[variants]]\nnodes = [2]\ncards.compute.{gone} = false"
        with start("hgx-h100-roce", 4, changes) as twin:
            twin.plant("gpu-job", "node2")
            campaign = Campaign(twin)
            campaign.expect_status(3)
            campaign.expect_finding("warning", kind="busy", node="node2")
            campaign.expect_blamed_only([])
            campaign.require(campaign.nodes["node2"]["status"] == "untested",
                             "node2 should be untested")


@test()
def ports_with_two_addresses_meet_in_a_subnet_that_they_share():
    def subnet(gid):
        return ipaddress.ip_network(f"{gid}/120", strict=False)

    with start("two-addresses", 3) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.require(all(subnet(transfer["figures"]["from"]["gid"])
                             == subnet(transfer["figures"]["to"]["gid"])
                             for transfer in campaign.transfers()), "GIDs should share a subnet")


@test()
def no_subnet_manager_is_one_fault_of_the_fabric():
    with start("hgx-h100-ib", 4) as twin:
        twin.plant("no-sm", "all")
        campaign = Campaign(twin)
        campaign.expect_status(1)
        campaign.expect_finding("fault", "subnet manager", kind="fabric", node=None)
        campaign.require(len(campaign.faults) == 1, "there should be one fault")
        campaign.require(all(node["status"] != "bad" for node in campaign.nodes.values()),
                         "no node should be bad")


@test()
def an_address_at_another_gid_index_is_a_warning():
    changes = f"{TWO_RAILS}[[variants]]\nnodes = [3]\ncards.compute.gid_gap = 2"
    with start("hgx-h100-roce", 4, changes) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_finding("warning", r"GID index", kind="mismatch", node="node3")


@test()
def swapped_names_are_a_warning():
    changes = f'{TWO_RAILS}[[variants]]\nnodes = [3]\ncards.compute.names = "mlx5_{{1,0}}"'
    for kind in ("hgx-h100-roce", "hgx-h100-ib"):
        with start(kind, 4, changes) as twin:
            campaign = Campaign(twin)
            campaign.expect_healthy()
            campaign.expect_finding("warning", r"name", kind="mismatch", node="node3")


@test()
def the_first_eight_rails_are_of_those_that_both_nodes_have():
    changes = """
        cards.ethernet = false
        [cards.compute]
        pci = "0000:{20..29}:00"
        names = "mlx5_{0..9}"
        gpus = 0
        [[variants]]
        nodes = [2]
        cards.compute = { pci = "0000:{21..30}:00", names = "mlx5_{1..10}" }
    """
    with start("hgx-h100-ib", 2, changes) as twin:
        campaign = Campaign(twin, "--rails", "8", "--select", "first")
        wanted = {(node, f"mlx5_{number}") for node in campaign.nodes for number in range(1, 9)}
        campaign.require(campaign.tested() == wanted, f"it tested {sorted(campaign.tested())}")
        campaign.require(all(transfer["from_hca"] == transfer["to_hca"]
                             for transfer in campaign.transfers()), "each should meet its own slot")
        campaign.expect_status(0)
        campaign.require(all(campaign.port(finding["node"], finding["hca"])
                             for finding in campaign.findings if finding["node"] and finding["hca"]
                             and finding["kind"] != "missing"),
                         "no finding should be on a card that its node lacks")


@test()
def an_infiniband_card_with_no_driver_on_every_node_is_a_warning():
    changes = TWO_RAILS + """
        [cards.forgotten]
        model = "connectx-7"
        pci = "0000:e3:00"
        driver = "none"
        link = "infiniband"
        gbps = 400
        used = false
    """
    with start("hgx-h100-ib", 3, changes) as twin:
        campaign = Campaign(twin)
        campaign.expect_healthy()
        campaign.expect_finding("warning", r"e3:00.*driver|driver.*e3:00")
