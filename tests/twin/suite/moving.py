"""
The commands of docs/moving.md and the image recipe of docs/recipes.md, taken from those pages. Each
test is one way in which the script that the command replaces passes or fails. Where railcheck is
meant to differ from that script, the test says so.
"""
import contextlib
import functools
import itertools
import json
import re
import shlex
import subprocess
from xml.etree import ElementTree

from model.places import HUB_FOLDER, INVENTORY, SSH_CONFIG
from model.twin import FOLDER, PROJECT, railcheck_program

from .case import CASES, Case, start, test
from .report import Campaign, Report

PROVIDER = str(FOLDER / "provider")
NODES = ("node1", "node2")
LIMIT_S = 180


class Block(Report):
    """Runs an `sh` block of the manual in the hub's folder. `run` gets the logins and `options`."""

    def __init__(self, twin, page, heading, *options, number=0):
        section = (PROJECT / "docs" / page).read_text().split(f"\n## {heading}\n")[1]
        block = re.findall(r"^```sh\n(.*?)^```", section.split("\n## ")[0], re.M | re.S)[number]
        added = shlex.join(["-F", SSH_CONFIG, "--output", "campaign.json", *options])
        script = f"""cd {HUB_FOLDER}; set -o pipefail
            export RAILCHECK_DB=$PWD/railcheck.db
            subnet=ocid1.subnet.oc1.phx.private provider={shlex.quote(PROVIDER)}
            railcheck() {{
                [[ $1 != run ]] || set -- "$@" {added}
                {shlex.quote(railcheck_program())} "$@"
            }}\n{block}"""
        self.twin = twin
        command = twin.command("timeout", "-k", "10", str(LIMIT_S), "bash", "-c", script)
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode in (0, 1, 3) and done.stdout, f"{done.returncode}: {done.stderr}"
        self.output = done.stdout
        super().__init__(twin.ports(), done.returncode, json.loads(self.read("campaign.json")))

    def read(self, name):
        return self.twin.path(f"{HUB_FOLDER}/{name}").read_text()

    def held(self, kind):
        """The provider's "vnics" or "leases"."""
        return sorted(json.loads(self.read("provider.json"))[kind])

    def measured(self, test_name, status="pass"):
        return [each for each in self.measurements
                if (each["test"], each["status"]) == (test_name, status)]

    def expect_fault(self, pattern="", **members):
        self.expect_status(1)
        return self.expect_finding("fault", pattern, **members)

    def red_cases(self):
        """Of its JUnit file, each as its class and name."""
        return [f"{case.get('classname')} {case.get('name')}"
                for case in ElementTree.fromstring(self.read("results.xml")).iter("testcase")
                if case.find("failure") is not None or case.find("error") is not None]


def write(twin, name, lines):
    twin.path(f"{HUB_FOLDER}/{name}").write_text("".join(f"{line}\n" for line in lines))


def on(twin, node, script):
    done = twin.ssh(node, script, root=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def unload_rdma_driver(twin, node):
    on(twin, node, "rm -r /sys/class/infiniband/* /sys/class/infiniband_verbs/uverbs* "
                   "/sys/bus/pci/devices/*/infiniband* /dev/infiniband")


def add(name, function, *arguments):
    CASES.append(Case(f"moving/{name}", functools.partial(function, *arguments), False))


# pycloudlib: examples/oracle/oracle-example-cluster-test.py

OPTIMIZED3 = """
login = "user"
software = ["ofed", "sudo"]
cards.vcn.network = ["front", "private"]
networks.front.mtu = 9000
networks.private.addresses = "per-rail"
"""
SHAPE, VNIC = "BM.Optimized3.36", "ens300f1"
EXPECTED_WORDS = "ConnectX|Product Version|Tool is the owner"  # which only --expect demands
TOOLS = {  # what each must print
    "mst": ("MST modules", "PCI devices"),
    "mlxconfig": ("ConnectX",),
    "mlxfwmanager": ("ConnectX", "Device Type:", "Part Number:"),
    "flint": ("Image type:", "FW Version:", "Product Version:"),
    "mlxfwreset": ("3: Driver restart and PCI reset", "0: Tool is the owner"),
}


def ocid(node):
    return f"ocid1.instance.oc1.phx.{node}"


@contextlib.contextmanager
def instances(changes=""):
    with start("oci-optimized3", 2, OPTIMIZED3 + changes) as twin:
        write(twin, "instances.txt", map(ocid, NODES))
        yield twin


def cluster_tests(twin, *options):
    run = Block(twin, "moving.md", "pycloudlib's OCI cluster tests", "--provider", PROVIDER,
                "--provider-option", f"shape={SHAPE}", "--size", "256K", *options)
    run.require(bool(run.red_cases()) == bool(run.status),
                f"some JUnit case should be red exactly when it does not pass: {run.red_cases()}")
    return run


def network_of(twin, node):
    return on(twin, node, f"ip -4 -o address; ip rule; ip route show table all root 10/8; "
                          f"ip -o link show {VNIC} | grep -o 'mtu [0-9]*'")


def unconfigure(twin):
    """As a NIC is before it has a VNIC. The twin's /sys already shows it as it will be."""
    for node in NODES:
        on(twin, node, f"ip -4 address flush dev {VNIC} && ip link set {VNIC} mtu 1500")


@test()
def oci_passes_with_new_vnics():
    """Better: the VNICs get their MTU, all of it is undone, and UCX's figures are kept."""
    with instances() as twin:
        unconfigure(twin)
        before = network_of(twin, "node2")
        run = cluster_tests(twin)
        run.expect_status(0)
        pinged = {each["to_address"] for each in run.measured("echo")}
        run.require({"10.0.0.1/16", "10.0.0.2/16", "10.1.0.1/24", "10.1.0.2/24"} <= pinged,
                    f"each primary and VNIC address should be pinged, not only {pinged}")
        run.require({each["figures"]["size_bytes"] for each in run.measured("full-mtu")
                     if each["to_address"].startswith("10.1.")} == {9000}, "the MTU should be set")
        for name in ("rping", "ucmatose", "tag_lat", "tag_bw", "stream"):
            run.require({each["from"] for each in run.measured(name)} == set(run.nodes),
                        f"{name} should pass from each node")
            run.require(all(each["to_address"].startswith("10.1.") for each in run.measured(name)),
                        f"{name} should run over the VNICs")
        run.require(all(each["gbps"] > 45 for each in run.measured("tag_bw"))
                    and all(each["latency_us"] > 1 for each in run.measured("tag_lat")),
                    "UCX's figures should be kept")
        run.require(run.held("vnics") == [], "the VNICs should be detached")
        run.require(network_of(twin, "node2") == before, "the node should be as it was")


@test(quick=False)
def oci_passes_with_vnics_that_were_there():
    with instances() as twin:
        for node in NODES:
            request = {"id": ocid(node), "subnet": "private", "campaign": "another", "options": {}}
            subprocess.run(twin.command(PROVIDER, "attach"), input=json.dumps(request), text=True,
                           check=True, capture_output=True, timeout=LIMIT_S)
        before = network_of(twin, "node1")
        run = cluster_tests(twin)
        run.expect_status(0)
        run.require(run.held("vnics") == ["node1.private", "node2.private"]
                    and network_of(twin, "node1") == before, "the VNICs should be left alone")


@test(quick=False)
def oci_does_not_pass_with_an_unknown_instance():
    with instances() as twin:
        write(twin, "instances.txt", [ocid("node1"), ocid("node9")])
        run = cluster_tests(twin)
        run.expect_status(3)
        run.expect_finding(None, "no such instance", kind="provision", node=ocid("node9"))


@test(quick=False)
def oci_does_not_pass_when_a_vnic_cannot_be_attached():
    variant = '[[variants]]\nnodes = [2]\ncards.vcn.network = ["front", "none"]'
    with instances(variant) as twin:
        run = cluster_tests(twin)
        run.expect_status(3)
        run.expect_finding(None, "no address in a network", kind="provision", node=ocid("node2"))
        run.require(run.held("vnics") == [], "the other node's VNIC should be detached")


@test(quick=False)
def oci_does_not_pass_when_no_interface_has_the_vnics_mac():
    with instances() as twin:
        on(twin, "node2", f"ip link delete {VNIC}")
        run = cluster_tests(twin, "--provider-timeout", "10")
        run.expect_status(3)
        run.expect_finding(None, "no interface with the MAC", kind="provision", node=ocid("node2"))


@test(quick=False)
def oci_fails_without_sudo():
    with instances() as twin:
        twin.plant("file", "all", "/etc/sudoers", "")
        cluster_tests(twin).expect_fault("sudo", kind="tool")


@test(quick=False)
def oci_does_not_pass_when_an_instance_takes_no_login():
    with instances() as twin:
        twin.plant("file", "node2", "/etc/nologin", "The system is booting up.\n")
        run = cluster_tests(twin)
        run.expect_status(3)
        run.expect_finding(kind="unreachable", node=ocid("node2"))


@test(quick=False)
def oci_fails_when_the_primary_addresses_do_not_reach_each_other():
    with instances() as twin:
        on(twin, "node2", "ip neighbour replace 10.0.0.1 lladdr 02:00:00:00:00:01 dev ens300f0")
        run = cluster_tests(twin)
        run.expect_fault(r"ping|10\.0\.0")
        run.require(all(each["to_address"].startswith("10.0.")
                        for each in run.measured("echo", "fail")), "only the primary should fail")


@test(quick=False)
def oci_fails_when_the_vnics_do_not_reach_each_other():
    with instances() as twin:
        unconfigure(twin)
        twin.plant("cut", "--cold", "node2", "mlx5_1")
        run = cluster_tests(twin)
        run.expect_fault(hca="mlx5_1")
        run.require(run.measured("echo", "fail"), "ping should fail")
        run.require(run.held("vnics") == [], "the VNICs should be detached")


@test(quick=False)
def oci_fails_when_the_vnic_carries_ip_and_no_rdma():
    with instances() as twin:
        twin.plant("cut", "--keep-ip", "node1", "mlx5_1")
        run = cluster_tests(twin)
        run.expect_fault(hca="mlx5_1")
        run.require(run.measured("stream") and not run.measured("echo", "fail"), "IP should pass")


@test(quick=False)
def oci_passes_without_what_the_original_does_not_use():
    with instances() as twin:
        twin.plant("cut", "node1", "mlx5_2")
        for name in ("ofed_info", "ibv_devinfo"):
            twin.plant("hide", "all", name)
        cluster_tests(twin).expect_status(0)


@test(quick=False)
def oci_fails_without_ibstatus():
    """Better: the original skips its RDMA tests where ibstatus fails, and so exits 0."""
    with instances() as twin:
        twin.plant("hide", "all", "ibstatus")
        cluster_tests(twin).expect_fault("ibstatus", kind="mismatch")


@test(quick=False)
def oci_fails_without_rdma_devices():
    """Better: the original skips here too."""
    with instances() as twin:
        for node in NODES:
            unload_rdma_driver(twin, node)
        cluster_tests(twin).expect_fault(kind="missing", hca="mlx5_1")


def oci_with_a_broken_program(name, node, script):
    """Better: the original runs its firmware tools on the first node only."""
    with instances() as twin:
        if script:
            on(twin, node, f"cp /usr/bin/{name} /usr/bin/{name}.sound")
            twin.plant("file", node, name, f"#!/bin/sh\n{script}\n")
        else:
            twin.plant("hide", node, name)
        run = cluster_tests(twin)
        unmet = name in TOOLS and (not script or re.search(EXPECTED_WORDS, script))
        run.expect_fault(name, kind="mismatch" if unmet else "tool", node=ocid(node))
        run.require(all(fault["node"] == ocid(node) for fault in run.faults),
                    f"only {node} should be blamed")


def add_broken_programs():
    for name in (*TOOLS, "rping", "ucmatose", "ucx_perftest", "iperf3"):
        ways = {"is-missing": None, "fails": "echo '-E- General error'; exit 1"}
        ways |= {"-".join(["prints-no", *re.findall("[a-z0-9]+", text.lower())]):
                 f'"$0.sound" "$@" | sed "s/{text}/Other/"' for text in TOOLS.get(name, ())}
        # The others run on both nodes in the original too, so each way gets one node.
        for way, node in itertools.product(ways, NODES) if name in TOOLS else zip(ways, NODES):
            add(f"oci-fails-when-{name}-{way}-on-{node}", oci_with_a_broken_program, name, node,
                ways[way])


add_broken_programs()


@test(quick=False)
def oci_fails_when_no_node_has_the_firmware_tools():
    with instances() as twin:
        for name in TOOLS:
            twin.plant("hide", "all", name)
        run = cluster_tests(twin)
        for name in TOOLS:
            run.expect_fault(rf"\b{name}\b", kind="mismatch")


@test(quick=False)
def oci_warns_when_a_tool_fails_on_another_card():
    """Better: the original asks only the card of mlx5_1."""
    with instances() as twin:
        on(twin, "node1", "cp /usr/bin/flint /usr/bin/flint.sound")
        twin.plant("file", "node1", "flint",
                   '#!/bin/sh\n[ "$2" != 0000:98:00.0 ] && "$0.sound" "$@"')
        run = cluster_tests(twin)
        run.expect_status(0)
        found = run.expect_finding("warning", "flint", kind="tool")
        run.require([(each["node"], each["hca"]) for each in found] == [(ocid("node1"), "mlx5_2")],
                    "no other card should be blamed")


@test(quick=False)
def oci_passes_when_servers_are_slow_to_listen():
    """Better: the original sleeps for 5 s, and fails if the server does not listen by then."""
    with instances() as twin:
        on(twin, "node1", "cp /usr/bin/rping /usr/bin/rping.sound")
        twin.plant("file", "node1", "rping",
                   '#!/bin/sh\ncase $* in *" -s "*) sleep 5.5 ;; esac\nexec "$0.sound" "$@"')
        cluster_tests(twin).expect_status(0)


def oci_iperf3(rate, status):
    with instances() as twin:
        twin.plant("slow", "node2", "mlx5_1", rate)
        run = cluster_tests(twin)
        run.expect_status(status)
        run.require(run.measured("stream", "fail" if status else "pass"), "iperf3 should decide")


add("oci-passes-with-iperf3-over-28", oci_iperf3, "28.5gbit", 0)
add("oci-fails-with-iperf3-under-28", oci_iperf3, "27.5gbit", 1)
# Better: the original reads no unit, and passes 900 Mbits/sec.
add("oci-fails-with-iperf3-at-900-megabits", oci_iperf3, "900mbit", 1)


@test(quick=False)
def oci_fails_against_a_baseline_when_iperf3_falls_from_46_to_30():
    """Better: the original has only its floor."""
    with instances() as twin:
        twin.plant("slow", "all", "mlx5_1", "46gbit")
        write(twin, "baseline.json", [cluster_tests(twin).read("campaign.json")])
        twin.path(f"{HUB_FOLDER}/railcheck.db").unlink()
        twin.plant("slow", "all", "mlx5_1", "30gbit")
        cluster_tests(twin, "--baseline", "baseline.json").expect_fault("iperf3", kind="mismatch")


@test(quick=False)
def the_stand_ins_of_rping_and_ucx_follow_the_faults():
    """The command's own transfers find these faults first, so here the two checks run alone."""
    with instances() as twin:
        for fault, check, words in (("cut --keep-ip node2 mlx5_2", "rdmacm", "UNREACHABLE"),
                                    ("cut --cold node2 mlx5_2", "rdmacm", "ADDR_ERROR"),
                                    ("corrupt node2 mlx5_2 64K", "rdmacm", "data mismatch"),
                                    ("cut --keep-ip node2 mlx5_2", "ucx", "retry count exceeded")):
            twin.plant(*fault.split())
            run = Campaign(twin, "--checks", check, "--hca", "mlx5_2")
            run.expect_status(1)
            run.expect_finding("fault", words, hca="mlx5_2")
            twin.mend()


def image_recipe(gbps, status):
    """Better: the original passes a fall from 46 to 30 Gb/s. The instances are new ones."""
    recipe = "recipes.md", "Validate an image on two instances, in CI", "--shape", SHAPE
    with start("oci-optimized3", 2, OPTIMIZED3 + "front.cap_gbps = 46") as twin:
        write(twin, "pair.txt", NODES)
        trusted = Block(twin, *recipe)
        trusted.expect_status(0)
        baseline = trusted.read("baseline.json")
    with start("oci-optimized3", 4, OPTIMIZED3 + f"front.cap_gbps = {gbps}") as twin:
        write(twin, "pair.txt", ["node3", "node4"])
        write(twin, "baseline.json", [baseline])
        twin.plant("file", "all", "/etc/os-release", 'PRETTY_NAME="New Linux 2"\n')
        run = Block(twin, *recipe, number=1)
        run.expect_status(status)
        run.require(bool(run.red_cases()) == bool(status), f"red JUnit cases: {run.red_cases()}")
        if status:
            run.expect_fault("iperf3", kind="mismatch")
            changes = Block(twin, *recipe, number=2).output
            run.require(re.search(r"(?s)iperf3.* 46 Gb/s +30 Gb/s.*\nimage .*New Linux 2", changes),
                        f"diff should show the fall and the new image:\n{changes}")


add("image-passes-when-iperf3-is-as-in-the-baseline", image_recipe, 45, 0)
add("image-fails-when-iperf3-has-lost-a-third", image_recipe, 30, 1)


# dranet: GetRdmaDevice of pkg/inventory/sysfs.go


def expect_interfaces(twin, wanted):
    """`wanted` has each interface of a node but lo, with its HCA and port, or None."""
    run = Block(twin, "moving.md", "dranet's search for RDMA interfaces")
    rows = {(node, name): (rdma, hca, port) for node, name, rdma, hca, port
            in (line.split("\t") for line in run.output.splitlines()) if name != "lo"}
    assert rows == {(node, name): ("true", place[0], str(place[1])) if place else ("false", "", "")
                    for node in twin.path(INVENTORY).read_text().split()
                    for name, place in wanted.items()}, run.output


@test()
def interfaces_of_ethernet_cards_and_plain_ones_are_told_apart():
    cards = 'cards.compute = { pci = "0000:{1a,3c}:00", names = "mlx5_{1,10}", interfaces = ' \
            '"rdma{0,1}", state = ["active", "down"], gpus = 0 }\ncards.ethernet = false'
    with start("hgx-h100-roce", 3, cards) as twin:
        expect_interfaces(twin, {"eth0": None, "rdma0": ("mlx5_1", 1), "rdma1": ("mlx5_10", 1)})


@test(quick=False)
def interfaces_of_ipoib_are_found_by_the_ports_guid_and_not_the_nodes():
    """Better: with no `device` to fall back on, the original finds nothing here."""
    with start("ipoib-default-route", 2) as twin:
        twin.plant("file", "all", "/sys/class/infiniband/mlx5_1/node_guid", "0015:5dff:fe33:ff5f\n")
        wanted = {"ib0": ("mlx5_1", 1), "enp49s0np0": ("mlx5_0", 1)}
        expect_interfaces(twin, wanted)
        twin.plant("hide", "all", "/sys/class/net/ib0/device")
        expect_interfaces(twin, wanted)


@test(quick=False)
def interfaces_with_no_known_guid_are_found_by_their_device():
    """Better: the original's fallback names the device, and not the port."""
    with start("connectx-3-vpi", 2, 'cards.compute.link = "infiniband"') as twin:
        wanted = {"eth0": None, "ibp8s0": ("mlx4_0", 1), "ibp8s0d1": ("mlx4_0", 2)}
        expect_interfaces(twin, wanted)
        twin.plant("file", "all", "/sys/class/net/ibp8s0d1/address", ":".join(["00"] * 20) + "\n")
        expect_interfaces(twin, wanted)


@test(quick=False)
def interfaces_of_one_device_have_their_own_ports():
    with start("connectx-3-vpi", 2) as twin:
        expect_interfaces(twin, {"eth0": None, "ibp8s0": ("mlx4_0", 1),
                                 "enp8s0d1np0": ("mlx4_0", 2)})


@test(quick=False)
def interfaces_of_a_lag_can_all_do_rdma():
    """Better: the original finds the bond and its first member, and not the second."""
    one_card = 'cards.rails = { pci = "0000:1a:00", names = "mlx5_bond_0" }'
    with start("roce-lag", 2, one_card) as twin:
        expect_interfaces(twin, {"eth0": None} | dict.fromkeys(
            ("bond0", "enp26s0f0np0", "enp26s0f1np1"), ("mlx5_bond_0", 1)))


@test(quick=False)
def interfaces_of_a_plain_bond_cannot():
    with start("front-bond", 2) as twin:
        expect_interfaces(twin, dict.fromkeys(("bond0", "eno1", "eno2"))
                          | {"ibp152s0": ("mlx5_0", 1)})


@test(quick=False)
def interfaces_of_a_card_without_an_rdma_device_cannot():
    with start("ipoib-default-route", 2) as twin:
        for node in NODES:
            on(twin, node, "rm -r /sys/class/net/enp49s0np0/device/infiniband/mlx5_0 "
                           "/sys/class/infiniband/mlx5_0")
        expect_interfaces(twin, {"ib0": ("mlx5_1", 1), "enp49s0np0": None})


@test(quick=False)
def interfaces_are_listed_while_a_job_runs():
    with start("front-bond", 2, 'gpu = "h100"\ncards.compute.gpus = 1') as twin:
        twin.plant("gpu-job", "node2")
        expect_interfaces(twin, dict.fromkeys(("bond0", "eno1", "eno2"))
                          | {"ibp152s0": ("mlx5_0", 1)})


# TensorCast: tools/testing/topology_guided_routing_2node_h800_smoke.sh

# The stand-in for libcuda has its GPUs at these addresses.
GPUS = [f"0000:{number}a:00.0" for number in range(8)]
WORKER = """
login = "user"
software = ["cuda"]
cards.ethernet = false
cards.compute.pci = "0000:{0..7}c:00"
cards.compute.gpu_pci = "0000:{0..7}a:00"
cards.compute.names = "mlx5_{0..7}"
cards.spare = { model = "connectx-7", pci = "0000:{9,a,b}c:00", names = "mlx5_{8..10}", \
link = "infiniband", gbps = 400, network = "compute", used = true }
"""
SMOKE = "moving.md", "TensorCast's check of two 8-GPU nodes"


def workers(changes="", nodes=2, **options):
    """Buffers on a GPU never shrink, so the tests ask for small ones themselves."""
    return start("hgx-h100-ib", nodes, WORKER + changes, small_buffers=False, **options)


def smoke(twin, *options):
    run = Block(twin, *SMOKE, "--size", "1M", *options)
    run.require(bool(run.held("leases")) == ("--keep" in options),
                "the workers should be released unless they are kept")
    return run


def hcas(*numbers):
    return {f"mlx5_{number}" for number in numbers}


def attempts(run):
    """The HCAs of each attempt of the first pair."""
    tried = {}
    for each in run.report["pairs"][0]["measurements"]:
        tried.setdefault(each["attempt"], set()).add(each["from_hca"])
    return list(tried.values())


def expect_attempts(run, status, *wanted):
    run.expect_status(status)
    run.require(attempts(run) == list(wanted), f"its attempts had the HCAs {attempts(run)}")


def kill(twin, *numbers):
    for number in numbers:
        twin.plant("cut", NODES[number % 2], f"mlx5_{number}")


@test()
def smoke_passes_on_the_first_eight_rails_each_with_its_own_nics_and_gpu():
    with workers() as twin:
        run = Block(twin, *SMOKE)
        expect_attempts(run, 0, hcas(*range(8)))
        for name in ("read-cold", "read"):
            paths = sorted((each["from_hca"], each["to_hca"], each["figures"]["from"]["gpu"],
                            each["figures"]["to"]["gpu"], each["figures"]["buffer_bytes"])
                           for each in run.measured(name) if each["from"] == "node1")
            run.require(paths == [(f"mlx5_{number}", f"mlx5_{number}", gpu, gpu, 16 << 20)
                                  for number, gpu in enumerate(GPUS)], f"{name} ran on {paths}")
        run.require(run.held("leases") == [], "the workers should be released")


@test(quick=False)
def smoke_takes_the_last_eight_in_natural_order():
    with workers() as twin:
        kill(twin, 0)
        expect_attempts(smoke(twin, "--select", "last"), 0, hcas(*range(3, 11)))


@test(quick=False)
def smoke_passes_with_a_bad_spare():
    with workers() as twin:
        kill(twin, 9)
        twin.plant("slow", "node1", "mlx5_10", "50gbit")
        expect_attempts(smoke(twin), 0, hcas(*range(8)))


@test(quick=False)
def smoke_takes_only_hcas_that_both_nodes_can_use():
    with workers() as twin:
        twin.plant("down", "node2", "mlx5_2")
        expect_attempts(smoke(twin), 0, hcas(*range(9)) - hcas(2))


@test(quick=False)
def smoke_passes_when_one_node_lacks_a_spare():
    variant = '[[variants]]\nnodes = [2]\ncards.spare = { pci = "0000:9c:00", names = "mlx5_8" }'
    with workers(variant) as twin:
        expect_attempts(smoke(twin), 0, hcas(*range(8)))


@test()
def smoke_passes_after_it_excludes_a_dead_rail():
    with workers() as twin:
        kill(twin, 3)
        run = smoke(twin)
        expect_attempts(run, 0, hcas(*range(8)), hcas(*range(9)) - hcas(3))
        run.expect_finding("warning", hca="mlx5_3")


@test(quick=False)
def smoke_adds_up_its_exclusions():
    with workers() as twin:
        kill(twin, 3, 8)
        expect_attempts(smoke(twin), 0, hcas(*range(8)), hcas(*range(9)) - hcas(3),
                        hcas(*range(10)) - hcas(3, 8))


@test(quick=False)
def smoke_fails_after_three_attempts_though_a_fourth_would_pass():
    with workers() as twin:
        kill(twin, 3, 8, 9)
        expect_attempts(smoke(twin), 1, hcas(*range(8)), hcas(*range(9)) - hcas(3),
                        hcas(*range(10)) - hcas(3, 8))


def smoke_with_one_attempt(*fault):
    with workers() as twin:
        twin.plant(*fault)
        expect_attempts(smoke(twin, "--attempts", "1"), 1, hcas(*range(8)))


add("smoke-fails-with-one-attempt-and-a-dead-rail", smoke_with_one_attempt,
    "cut", "node2", "mlx5_3")
add("smoke-fails-with-one-attempt-and-a-slow-rail", smoke_with_one_attempt,
    "slow", "node2", "mlx5_3", "50gbit")


@test(quick=False)
def smoke_fails_when_its_exclusions_leave_too_few_rails():
    with workers() as twin:
        kill(twin, 0, 1, 2, 3)
        expect_attempts(smoke(twin), 1, hcas(*range(8)))


@test(quick=False)
def smoke_fails_when_the_nodes_have_too_few_rails_in_common():
    with workers() as twin:
        for number in range(4):
            twin.plant("down", NODES[number % 2], f"mlx5_{number}")
        smoke(twin).expect_fault("7 rails in common", node="node1", peer="node2")


def smoke_gate(node, hca, rate, status):
    with workers() as twin:
        twin.plant("slow", node, hca, rate)
        run = smoke(twin)
        expect_attempts(run, status, hcas(*range(8)))
        if status:
            run.expect_fault(**({} if hca == "all" else {"hca": hca}))


add("smoke-passes-with-all-rails-over-120", smoke_gate, "all", "all", "122gbit", 0)
add("smoke-fails-with-all-rails-under-120", smoke_gate, "all", "all", "118gbit", 1)
add("smoke-fails-with-one-rail-at-50-though-a-spare-is-left", smoke_gate,
    "node2", "mlx5_5", "50gbit", 1)
add("smoke-passes-with-one-rail-over-three-quarters", smoke_gate, "node1", "mlx5_5", "77%", 0)
add("smoke-fails-with-one-rail-under-three-quarters", smoke_gate, "node1", "mlx5_5", "73%", 1)


@test(quick=False)
def smoke_fails_when_the_spare_for_a_dead_rail_is_slow():
    with workers() as twin:
        kill(twin, 3)
        twin.plant("slow", "node1", "mlx5_8", "50gbit")
        smoke(twin).expect_fault(hca="mlx5_8")


@test(quick=False)
def smoke_tests_the_hcas_that_are_named_and_takes_no_spare_for_them():
    with workers() as twin:
        expect_attempts(smoke(twin, "--hca", "mlx5_[1-8]"), 0, hcas(*range(1, 9)))
        kill(twin, 3)
        expect_attempts(smoke(twin, "--hca", "mlx5_[1-8]"), 1, hcas(*range(1, 9)))


@test(quick=False)
def smoke_fails_when_a_node_lacks_an_hca_that_is_named():
    with workers("[[variants]]\nnodes = [2]\ncards.spare = false") as twin:
        smoke(twin, "--hca", "mlx5_[1-8]").expect_fault(kind="missing", node="node2")


@test(quick=False)
def smoke_passes_a_slow_rail_when_its_gates_are_off():
    with workers() as twin:
        twin.plant("slow", "node2", "mlx5_5", "50gbit")
        expect_attempts(smoke(twin, "--min-gbps", "0", "--min-ratio", "0"), 0, hcas(*range(8)))


@test(quick=False)
def smoke_fails_on_wrong_bytes():
    """Better: the original never looks at the bytes."""
    with workers() as twin:
        twin.plant("corrupt", "node2", "mlx5_5", "256K")
        smoke(twin).expect_fault("bytes", hca="mlx5_5")


def smoke_without(path):
    with workers() as twin:
        twin.plant("hide", "node2", path)
        smoke(twin).expect_fault(node="node2")


add("smoke-fails-without-device-files", smoke_without, "/dev/infiniband")
add("smoke-fails-without-libibverbs", smoke_without, "libibverbs")


@test(quick=False)
def smoke_fails_without_hcas():
    with workers() as twin:
        unload_rdma_driver(twin, "node2")
        smoke(twin).expect_fault(node="node2")


@test(quick=False)
def smoke_fails_without_the_cuda_driver():
    with workers("[[variants]]\nnodes = [2]\nsoftware = []") as twin:
        smoke(twin).expect_fault("CUDA", kind="not-ready", node="node2")


@test(quick=False)
def smoke_fails_with_seven_gpus():
    with workers() as twin:
        twin.plant("hide", "all", f"/sys/bus/pci/devices/{GPUS[7]}")
        smoke(twin).expect_fault("GPU", kind="mismatch")


@test(quick=False)
def smoke_does_not_pass_when_its_time_runs_out():
    with workers(real_time=True) as twin:
        run = smoke(twin, "--timeout", "3", "--duration", "1")
        run.expect_status(3)
        run.require("not done within --timeout" in run.output, "it should name the limit")


@test(quick=False)
def smoke_does_not_pass_when_too_few_workers_start():
    with workers(nodes=1) as twin:
        run = Block(twin, *SMOKE)
        run.expect_status(3)
        run.expect_finding(None, "1 free nodes", kind="provision")


@test(quick=False)
def smoke_keeps_its_workers_when_told_to_until_the_cleanup():
    with workers() as twin:
        run = smoke(twin, "--keep")
        run.expect_status(0)
        done = twin.railcheck("cleanup", "--db", f"{HUB_FOLDER}/railcheck.db")
        run.require(done.returncode == 0 and run.held("leases") == [],
                    f"cleanup should release them: {done.stdout}{done.stderr}")


@test(quick=False)
def smoke_passes_between_gpu_and_host_memory():
    with workers() as twin:
        run = smoke(twin, "--memory", "gpu-host")
        expect_attempts(run, 0, hcas(*range(8)))
        run.require(all([bool(each["figures"][end].get("gpu")) for end in ("from", "to")]
                        == [each[end] == "node1" for end in ("from", "to")]
                        for each in run.measured("read")), "only node1 should use its GPUs")


@test(quick=False)
def smoke_passes_over_tcp_with_no_rdma():
    with workers() as twin:
        twin.plant("cut", "all", "all")
        run = Block(twin, *SMOKE, "--duration", "0.1", number=1)
        run.expect_status(0)
        run.require([each["figures"]["sender_gpu"] in GPUS for each in run.measured("stream")]
                    == [True, True], "each node should send from a GPU")


@test(quick=False)
def smoke_fails_over_tcp_when_the_nodes_do_not_reach_each_other():
    with workers() as twin:
        on(twin, "node2", "ip neighbour replace 10.0.0.1 lladdr 02:00:00:00:00:01 dev eth0")
        Block(twin, *SMOKE, "--duration", "0.1", number=1).expect_status(1)
