"""The oci provider, with a fake CLI and, where it is installed, with the real one."""
from cloud import (CONFIGURATION, FRONT, HOME, NOT_FOUND, ONE_NIC, SECOND, TOPOLOGY, TWO_NICS, VM,
                   ocid)
from harness import CAMPAIGN, ProviderTest, RealCliTest

THROTTLED = (429, "TooManyRequests")
LAUNCH = {"instance-configuration": CONFIGURATION}


class WithEitherCli:
    """Between them, these use every command that the provider knows."""

    def test_instances_are_resolved_in_order_and_a_bad_id_costs_only_itself(self):
        good = [self.cloud.instance(f"n{n}", block=f"block{n // 30}") for n in range(60)]
        stopped = self.cloud.instance("off", state="STOPPED")
        self.cloud.vnic(good[59], SECOND, state="DETACHED")
        self.cloud.vnic(good[59], SECOND)
        ids = [*reversed(good), ocid("instance", "typo"), stopped, "--help", FRONT]
        nodes = self.nodes(ids)
        self.assertEqual([node["id"] for node in nodes], ids)
        self.assertEqual(nodes[0], {"id": good[59], "address": "198.18.0.69", "name": "n59",
                                    "shape": TWO_NICS, "image": ocid("image", "linux"),
                                    "group": "block1"})
        self.assertEqual([node["address"] for node in nodes[:60]],
                         [f"198.18.0.{n}" for n in range(69, 9, -1)])
        for node, cause in zip(nodes[60:], ["unknown, or not permitted", "STOPPED, not RUNNING",
                                            "not the OCID of", "not the OCID of"]):
            self.assertIn(cause, node["error"])

    def test_clusters_yield_their_members(self):
        ids = []
        for table, key in (("clusterNetworks", "cluster"), ("instancePools", "cluster"),
                           ("computeClusters", "computeClusterId")):
            ids.append(self.cloud.add(table, id=ocid(table[:-1].lower(), "a"))["id"])
            self.cloud.instance(f"{table}-a", public=f"203.0.113.{len(ids)}", **{key: ids[-1]})
            self.cloud.instance(f"{table}-b", **{key: ids[-1]})
            self.cloud.instance(f"{table}-c", state="TERMINATED", **{key: ids[-1]})
        empty = self.cloud.add("instancePools", id=ocid("instancepool", "empty"))["id"]
        nodes = self.nodes(ids + [empty], address="public", topology="none")
        self.assertEqual([(node["cluster"], node["address"]) for node in nodes[:6:2]],
                         list(zip(ids, ["203.0.113.1", "203.0.113.2", "203.0.113.3"])))
        self.assertIn("no public IPv4 address", nodes[1]["error"])
        self.assertEqual(nodes[6:], [{"id": empty, "error": "it has no instances"}])

    def test_a_vnic_is_attached_once_found_by_its_tag_and_detached(self):
        node = self.cloud.instance("a")
        self.cloud.vnic(node, SECOND, state="DETACHED")
        wanted = {"vnic": ocid("vnic", "v12"), "mac": "02:00:17:ab:00:0c", "created": True,
                  "address": "198.19.0.12/17", "gateway": "198.19.0.1"}
        for _ in range(2):
            self.assertEqual(self.call("attach", id=node, subnet=SECOND), wanted)
        self.assertEqual([row["nicIndex"] for row in self.cloud.table("vnicAttachments").values()],
                         [0, 0, 1])
        self.assertEqual(self.call("list"),
                         {"vnics": [{"id": node, "vnic": wanted["vnic"]}], "leases": []})
        for _ in range(2):
            self.assertEqual(self.call("detach", id=node, vnic=wanted["vnic"]), {})
            self.assertEqual(self.cloud.one("vnicAttachments", ocid("vnicattachment", "a12"))
                             ["lifecycleState"], "DETACHED")

    def test_nodes_are_launched_once_and_released(self):
        options = {**LAUNCH, "topology": "none"}
        reply = self.call("launch", options, count=2)
        self.assertEqual([node["address"] for node in reply["nodes"]],
                         ["198.18.0.10", "198.18.0.11"])
        self.assertEqual(self.call("launch", options, count=2), reply)
        self.assertEqual(self.call("list", options, ids=[])["leases"], [reply["lease"]])
        for _ in range(2):
            self.assertEqual(self.call("release", lease=reply["lease"]), {})
        self.assertEqual(self.call("list", options, ids=[])["leases"], [])

    def test_the_vnic_limit_and_a_refused_login_are_explained(self):
        node = self.cloud.instance("a", VM)
        self.cloud.faults["POST vnicAttachments"] = [(400, "LimitExceeded", "Too many VNICs.")]
        self.refused("Too many VNICs. (400 LimitExceeded); detach a VNIC", "attach", id=node,
                     subnet=SECOND)
        self.cloud.faults["GET instances"] = [(401, "NotAuthenticated")] * 9
        self.refused("check the options profile, auth and region", "resolve", ids=[node])


class RealCli(WithEitherCli, RealCliTest):
    pass


class FakeCli(WithEitherCli, ProviderTest):
    def test_a_thousand_ids_take_few_starts(self):
        ids = [self.cloud.instance(f"n{n}", block="b", compartmentId=ocid("compartment", n % 2, ""))
               for n in range(1000)]
        nodes = self.nodes(ids)
        self.assertEqual(len({node["address"] for node in nodes if node["group"] == "b"}), 1000)
        self.assertLessEqual(len(self.starts), 20)

    def test_a_thousand_wrong_ids_take_few_starts_and_hide_no_good_one(self):
        good = [self.cloud.instance(f"n{n}", VM) for n in range(1001)][-1]
        nodes = self.nodes([ocid("instance", f"x{n}") for n in range(1000)] + [good])
        self.assertTrue(all("unknown, or not permitted" in node["error"] for node in nodes[:-1]))
        self.assertEqual(nodes[-1]["address"], "198.18.3.242")
        self.assertLessEqual(len(self.starts), 20)

    def test_the_primary_address_is_found_among_several_vnics(self):
        ids = [self.cloud.instance(f"n{n}", VM) for n in range(6)]
        self.cloud.vnic(ids[0], FRONT)
        table = self.cloud.table("vnicAttachments")
        self.cloud.tables["vnicAttachments"] = dict(reversed(list(table.items())))
        wanted = [f"198.18.0.{n}" for n in range(10, 16)]
        self.assertEqual([node["address"] for node in self.nodes(ids)], wanted)
        self.cloud.faults["GET privateIps"] = [NOT_FOUND]
        self.assertEqual([node["address"] for node in self.nodes(ids)], wanted)

    def test_throttling_is_outlasted_but_not_for_ever(self):
        node = self.cloud.instance("a", VM)
        self.cloud.faults["GET instances"] = [THROTTLED, (503, "Unavailable"), THROTTLED]
        self.assertEqual(self.nodes([node])[0]["address"], "198.18.0.10")
        self.cloud.faults["GET instances"] = [THROTTLED] * 8
        self.assertIn("429 TooManyRequests", self.nodes([node])[0]["error"])
        self.refused("429 TooManyRequests", "list", ids=[node])

    def test_groups_are_optional_unless_a_topology_is_named(self):
        node = self.cloud.instance("a", block="b")
        self.assertEqual(self.nodes([node], topology=TOPOLOGY, group="network-block")[0]["group"],
                         "network")
        self.cloud.faults["GET availabilityDomains"] = [NOT_FOUND]
        self.assertEqual(set(self.nodes([node])[0]), {"id", "address", "name", "shape", "image"})
        self.refused("the option topology", "resolve", {"topology": TOPOLOGY + "x"}, ids=[node])

    def test_options_and_the_region_of_an_id_reach_the_cli(self):
        self.nodes([ocid("instance", "a", "iad"), ocid("instance", "b", "eu-paris-1")])
        self.assertEqual([start[-1] for start in self.starts], ["iad", "eu-paris-1"])
        self.starts.clear()
        self.nodes([self.cloud.instance("a", VM)], profile="P", region="r-1", compartment=HOME,
                   auth="instance_principal")
        self.assertEqual(self.starts[0][:5],
                         ["compute", "instance", "list", "--compartment-id", HOME])
        for start in self.starts:
            self.assertEqual(" ".join(start[-6:]),
                             "--profile P --region r-1 --auth instance_principal")

    def test_bad_requests_start_nothing(self):
        node = ocid("instance", "a")
        self.refused("no option 'adress'", "resolve", {"adress": "public"}, ids=[node])
        self.refused("is not private or public", "resolve", {"address": "x"}, ids=[node])
        self.refused("starts with ocid1.subnet.", "attach", id=node, subnet="file:///x")
        self.refused("instance-configuration=OCID", "launch", count=1)
        self.environment["PATH"] = "/nonexistent"
        self.refused("install Oracle's OCI CLI", "resolve", ids=[node])
        self.assertEqual(self.starts, [])

    def test_only_bare_metal_gets_a_vlan_and_its_parent(self):
        metal, vm = self.cloud.instance("a", ONE_NIC), self.cloud.instance("b", VM)
        reply = self.call("attach", id=metal, subnet=SECOND)
        self.assertEqual((reply["vlan"], reply["parent_mac"]), (1, "02:00:17:ab:00:0a"))
        self.assertNotIn("vlan", self.call("attach", id=vm, subnet=SECOND))
        self.assertEqual(self.call("attach", {"nic-index": "0"}, id=self.cloud.instance("c"),
                                   subnet=SECOND)["vlan"], 1)

    def test_what_the_campaign_found_is_used_and_never_touched(self):
        node = self.cloud.instance("a")
        found = self.cloud.vnic(node, FRONT, freeformTags={"railcheck-campaign": "other"})["vnicId"]
        reply = self.call("attach", id=node, subnet=FRONT)
        self.assertEqual((reply["vnic"], reply["created"]), (found, False))
        self.assertEqual(self.call("list", ids=[node, ocid("instance", "gone")])["vnics"], [])
        self.refused("does not carry this campaign's tag", "detach", id=node, vnic=found)
        lease = self.cloud.add("clusterNetworks", id=ocid("clusternetwork", "theirs"))["id"]
        self.refused("does not carry this campaign's tag", "release", lease=lease)
        self.assertEqual(self.cloud.changing, [])

    def test_a_lost_reply_makes_nothing_twice(self):
        node = self.cloud.instance("a", VM)
        self.cloud.lost_replies = {"POST vnicAttachments", "POST clusterNetworks"}
        self.assertTrue(self.call("attach", id=node, subnet=SECOND)["created"])
        self.assertEqual(len(self.cloud.table("vnics")), 2)
        self.call("launch", LAUNCH, count=1)
        self.assertEqual(len(self.cloud.table("clusterNetworks")), 1)
        self.assertEqual(self.cloud.lost_replies, set())

    def test_a_vnic_on_its_way_is_listed_and_a_stuck_one_is_a_failure(self):
        node = self.cloud.instance("a")
        row = self.cloud.vnic(node, SECOND, freeformTags={"railcheck-campaign": CAMPAIGN})
        row["lifecycleState"] = "DETACHING"
        self.refused("waited 0 s for", "detach", {"wait": "0"}, id=node, vnic=row["vnicId"])
        row["lifecycleState"] = "ATTACHING"
        self.cloud.changing.append([4, row, "ATTACHED"])
        self.assertEqual(self.call("list", ids=[node])["vnics"],
                         [{"id": node, "vnic": row["vnicId"]}])

    def test_an_attachment_that_comes_to_nothing_is_a_failure(self):
        self.cloud.post_vnicAttachments = lambda _: None
        self.refused("attached none", "attach", id=self.cloud.instance("a", VM), subnet=SECOND)
        self.assertEqual(sum("attach-vnic" in start for start in self.starts), 1)

    def test_another_profile_proves_nothing_gone(self):
        node = self.cloud.instance("a", VM)
        vnic = self.call("attach", id=node, subnet=SECOND)["vnic"]
        lease = self.call("launch", LAUNCH, count=1)["lease"]
        self.cloud.instance("theirs", compartmentId=ocid("compartment", "other", ""))
        self.cloud.forbidden = {HOME}
        for options in LAUNCH, {**LAUNCH, "compartment": HOME}:
            self.refused("not permitted", "release", options, lease=lease)
            self.refused("not permitted", "detach", options, id=node, vnic=vnic)
            self.refused("not permitted", "list", options, ids=[])
        self.refused("is gone, or not permitted", "list", ids=[node])

    def test_what_is_not_found_is_gone_once_its_compartment_is_listed(self):
        node, lease = ocid("instance", "x"), ocid("clusternetwork", "x")
        self.assertEqual(self.call("release", LAUNCH, lease=lease), {})
        self.refused("name its compartment", "detach", id=node, vnic=ocid("vnic", "x"))
        named = {"compartment": HOME}
        self.assertEqual(self.call("detach", named, id=node, vnic=ocid("vnic", "x")), {})
        self.assertEqual(self.call("list", named, ids=[node]), {"vnics": [], "leases": []})
        self.cloud.add("clusterNetworks", id=lease, lifecycleState="RUNNING")
        self.cloud.faults["GET clusterNetworks"] = [NOT_FOUND]
        self.refused("is still listed", "release", LAUNCH, lease=lease)

    def test_a_list_names_the_instances_that_it_could_not_look_at(self):
        nodes = [self.cloud.instance(name, VM) for name in "ab"] + [ocid("instance", "x")]
        del self.cloud.table("vnics")[self.cloud.vnic(nodes[1], SECOND)["vnicId"]]
        self.assertEqual(sorted(self.call("list", ids=nodes)["unseen"]), nodes[1:])

    def test_a_launch_from_an_unknown_configuration_says_that_it_made_nothing(self):
        done = self.start("launch", {"instance-configuration": CONFIGURATION + "x"}, count=1)
        self.assertEqual((done.returncode, done.stdout), (1, '{"made": false}\n'))

    def test_a_busy_lease_is_released_in_the_end(self):
        lease = self.call("launch", LAUNCH, count=1)["lease"]
        self.cloud.faults["DELETE clusterNetworks"] = [(409, "IncorrectState")] * 5
        self.call("release", lease=lease)
        self.assertIn("TERMINAT", self.cloud.one("clusterNetworks", lease)["lifecycleState"])

    def test_a_launch_without_capacity_fails(self):
        self.cloud.has_capacity = False
        self.refused("is TERMINATED", "launch", LAUNCH, count=1)
