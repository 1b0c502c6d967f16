"""A new image on two fresh instances, against the report of the old image on two others."""
import contextlib
import json
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from model.twin import railcheck_program

from .case import start, test
from .report import Campaign

OLD, NEW = ("-w", "node[1-2]"), ("-w", "node[3-4]")
KIND = "oci-optimized3"
SECOND_PAIR = "[[variants]]\nnodes = [3, 4]\n"


@contextlib.contextmanager
def after_baseline(kind=KIND, changes=""):
    """Gives the twin, and a folder with the first pair's report in old.json."""
    with start(kind, 4, changes) as twin, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        old = Campaign(twin, *OLD)
        old.expect_status(0)
        (folder / "old.json").write_text(json.dumps(old.report))
        yield twin, folder


def against_baseline(twin, folder, *options):
    return Campaign(twin, *NEW, "--baseline", str(folder / "old.json"), *options)


def slow_iperf3_under_a_new_image(twin):
    for node in "node3", "node4":
        twin.plant("slow", node, "mlx5_0", "32gbit")
        twin.plant("file", node, "/etc/os-release", 'PRETTY_NAME="New Linux 2"')
        twin.ssh(node, "echo 4096 65536 262144 >/proc/sys/net/ipv4/tcp_rmem",
                 root=True).check_returncode()


@test()
def like_instances_pass_their_baseline():
    with after_baseline() as (twin, folder):
        new = against_baseline(twin, folder)
        new.expect_status(0)
        new.require(not new.says("not held against the baseline, as"),
                    "every figure should be held against the baseline")


@test()
def a_third_less_iperf3_fails_the_campaign_and_its_junit_file():
    with after_baseline() as (twin, folder):
        slow_iperf3_under_a_new_image(twin)
        new = against_baseline(twin, folder, "--output", f"junit={folder}/new.xml")
        new.expect_status(1)
        new.require(len(new.faults) == 1, "only iperf3 has fallen")
        new.expect_finding(
            "fault", r"iperf3 over the primary network has a median of 32 Gb/s, not 49"
            r".*image: OS .* -> New Linux 2.*hardware: machines node\[1-2\] -> node\[3-4\]"
            r".*network: nothing.*run the earlier image on the later machines",
            kind="mismatch", node=None)
        failures = [each.text for each in ElementTree.parse(folder / "new.xml").iter("failure")]
        new.require(any("iperf3" in text for text in failures), "JUnit should fail for iperf3")
        against_baseline(twin, folder, "--min-ratio", "0.6").expect_status(0)


@test()
def a_lower_mtu_and_another_prefix_are_mismatches():
    with after_baseline() as (twin, folder):
        for node in "node3", "node4":
            twin.plant("file", node, "/sys/class/net/ens800f0/mtu", "1500")
        new = against_baseline(twin, folder, "--checks", "rdma")
        new.expect_status(1)
        for node in "node3", "node4":
            new.expect_finding("fault", "MTU is 1500, not 4220", kind="mismatch", node=node)
        twin.mend()
        old = folder / "old.json"
        old.write_text(old.read_text().replace('/16"', '/24"'))
        against_baseline(twin, folder).expect_finding("fault", "not a /24", kind="mismatch")


@test()
def a_narrower_pcie_link_and_fewer_gpus_are_mismatches():
    with after_baseline() as (twin, folder):
        old = json.loads((folder / "old.json").read_text())
        for node in old["nodes"]:
            node["gpus"] = [{"pci": "0000:0f:00.0"}]
        (folder / "old.json").write_text(json.dumps(old))
        for node in "node3", "node4":
            twin.plant("pcie", node, "mlx5_2", "16x8")
        new = against_baseline(twin, folder)
        new.expect_finding("fault", "PCIe path to the host is 108 Gb/s, not 217", kind="mismatch")
        new.expect_finding("fault", "has 0 GPUs, not 1", kind="mismatch")


@test()
def diff_of_two_reports_sets_the_fleets_side_by_side():
    changes = SECOND_PAIR + 'product = "Other Server"\n'
    with after_baseline(changes=changes) as (twin, folder):
        slow_iperf3_under_a_new_image(twin)
        new = json.dumps(Campaign(twin, *NEW).report)

        def diff(*options):
            return subprocess.run(
                [railcheck_program(), "diff", folder / "old.json", "-", *options], input=new,
                env={}, capture_output=True, text=True, check=True).stdout

        fleets, text = json.loads(diff("--format", "json"))["fleets"], diff()
    assert not fleets["same_machines"]
    assert [(each["check"], each["percent"]) for each in fleets["figures"] if each["fallen"]] \
        == [("iperf3", -35)], fleets["figures"]
    assert {(each["heading"], each["what"]): each["after"] for each in fleets["changes"]} == {
        ("image", "OS"): "New Linux 2", ("image", "net.ipv4.tcp_rmem"): "4096 65536 262144",
        ("hardware", "machines"): "node[3-4]", ("hardware", "model"): "Other Server",
    }, fleets["changes"]
    assert fleets["next"].startswith("run the earlier image on the later machines")
    assert "49 Gb/s  32 Gb/s  -35%" in text and "No figure" not in text, text


@test()
def the_report_tells_which_interfaces_do_rdma():
    with start("roce-lag", 2) as twin:
        campaign = Campaign(twin, "--checks", "links")
    for node in campaign.nodes.values():
        by_name = {each["name"]: each for each in node["netdevs"]}
        members = [each for each in node["netdevs"] if each["master"]]
        campaign.require(len(members) >= 2 and all(
            each["rdma"] and each["kind"] == "roce"
            and each["hca"] == by_name[each["master"]]["hca"]
            for each in members), f"each member should have its bond's HCA: {members}")
        campaign.require(not by_name["lo"]["rdma"], "lo does no RDMA")
