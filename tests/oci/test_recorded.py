"""The provider on what the real CLI printed, where those recordings are at hand."""
import json
import re
import shlex
import unittest

from fake_cli import parse
from harness import ROOT, ProviderTest

RECORDINGS = ROOT.parent / "shared/oci"
KEYS = ("instanceId", "vnicId", "subnetId", "clusterNetworkId", "capacityTopologyId")


def key_of(arguments):
    command, flags = parse(arguments)
    return (command, *(flags.get(key) for key in KEYS))


@unittest.skipUnless(RECORDINGS.is_dir(), "needs the recordings")
class Recorded(ProviderTest):
    def setUp(self):
        super().setUp()
        self.replies, self.flags = {}, {}
        for path in RECORDINGS.glob("*.txt"):
            line, status, out, errors = re.split(r"--- (?:exit |stdout\n|stderr\n)",
                                                 path.read_text())
            arguments = shlex.split(line)[2:]
            arguments = [word for word in arguments if word not in ("--wait", "--no-retry")]
            self.replies[key_of(arguments)] = int(status), errors if int(status) else out
            self.flags[path.stem] = parse(arguments)[1]

    def answer(self, arguments):
        unknown = ("compute instance get", self.flags["instance-get-unknown"]["instanceId"])
        return self.replies.get(key_of(arguments)) or self.replies[unknown + (None,) * 4]

    def test_the_clis_errors_and_states_are_understood(self):
        names = "stopped", "unknown", "throttled"
        nodes = self.nodes([self.flags["instance-get-" + name]["instanceId"] for name in names])
        for node, cause in zip(nodes, ["STOPPED", "unknown, or not permitted", "429"]):
            self.assertIn(cause, node["error"])

    def test_a_cluster_network_is_resolved_with_its_groups(self):
        flags = self.flags["cluster-network-list-instances"]
        # The VNICs were recorded as lists, and the provider gets so few one by one.
        for (command, *_), (_, out) in list(self.replies.items()):
            for vnic in json.loads(out)["data"] if command.endswith("list-vnics") else []:
                self.replies[key_of(["network", "vnic", "get", "--vnic-id", vnic["id"]])] = (
                    0, json.dumps({"data": vnic}))
        nodes = self.nodes([flags["clusterNetworkId"]], compartment=flags["compartmentId"],
                           topology=self.flags["bare-metal-host-list"]["capacityTopologyId"])
        self.assertEqual([node["address"] for node in nodes], ["198.18.0.11", "198.18.0.12"])
        self.assertEqual(len({node["group"] for node in nodes}), 2)
