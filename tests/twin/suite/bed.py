"""The twin itself: that its model does what docs/twin.md says, and that it leaves nothing."""
import os
import signal
import subprocess
import time
from pathlib import Path

from model import faults
from model.error import TwinError
from model.twin import FOLDER

from .case import start, test
from .rails import TWO_RAILS
from .report import Campaign

COMMAND = str(FOLDER / "twin")


def expect(got, wanted):
    assert got == wanted, f"got {got!r}, and not {wanted!r}"


def expect_rates(campaign, wanted):
    """Of each HCA's first read and write, whatever railcheck makes of them."""
    for hca, gbps in wanted.items():
        rates = [each["gbps"] for each in campaign.transfers() if each["from_hca"] == hca][:2]
        campaign.require(rates and all(abs(rate / gbps - 1) < 0.01 for rate in rates),
                         f"{hca} should carry {gbps} Gb/s, and carried {rates}")


def pings(twin, source, target):
    own, other = (next(port for port in twin.ports() if f"{port['node']} {port['hca']}" == name)
                  for name in (source, target))
    return twin.ssh(own["node"], "ping -n -c 1 -w 2 -I %s %s" % tuple(
        port["addresses"][0].partition("/")[0] for port in (own, other))).returncode == 0


def words_carried(twin):
    counters = "/sys/class/infiniband/mlx5_0/ports/1/counters/port_{xmit,rcv}_data"
    return sum(map(int, twin.ssh("node1", f"cat {counters}").stdout.split()))


def processes_of(pid):
    def namespace(path):
        try:
            return os.readlink(path)
        except OSError:
            return None

    own = os.readlink(f"/proc/{pid}/ns/pid_for_children")
    return [path.parent.parent for path in Path("/proc").glob("[0-9]*/ns/pid")
            if namespace(path) == own]


def is_running(process):
    try:
        return (process / "stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def expect_ended_by_killing(twin, pid):
    processes, deadline = processes_of(twin.pid), time.monotonic() + 60
    assert len(processes) >= 4, processes
    os.kill(pid, signal.SIGKILL)
    while any(map(is_running, processes)):
        assert time.monotonic() < deadline, "its processes live on"
        time.sleep(0.05)


@test()
def ports_share_an_uplink_that_a_guest_cannot_see():
    changes = f'platform = "guest"\n{TWO_RAILS}gbps = 200\nuplink = "16x16"\nper_switch = 2'
    gates = "--min-share", "0", "--min-ratio", "0"
    with start("hgx-h100-ib", 2, changes) as twin:
        expect_rates(Campaign(twin, *gates), {"mlx5_0": 107.7, "mlx5_1": 107.7})
        expect_rates(Campaign(twin, *gates, "--hca", "mlx5_0"), {"mlx5_0": 198.5})
        twin.plant("slow", "node2", "mlx5_1", "40gbit")
        expect_rates(Campaign(twin, *gates), {"mlx5_0": 175.5, "mlx5_1": 40})


@test()
def a_sockets_memory_limits_only_buffers_that_do_not_fit_the_cache():
    with start("hgx-h100-ib", 2, f"sockets = 1\nmemory_gbps = 300\n{TWO_RAILS}") as twin:
        expect_rates(Campaign(twin, "--min-share", "0"), {"mlx5_0": 150, "mlx5_1": 150})
        expect_rates(Campaign(twin, "--size", "1M"), {"mlx5_0": 397, "mlx5_1": 397})


@test()
def in_real_time_a_transfer_takes_its_time_and_a_port_can_go_down_under_it():
    with start("hgx-h100-ib", 2, TWO_RAILS, real_time=True) as twin:
        began = time.monotonic()
        campaign = Campaign(twin, "--checks", "rdma", "--duration", "0.5")
        assert time.monotonic() - began > 2, "four transfers of 0.5 s were over too soon"
        expect_rates(campaign, {"mlx5_0": 397})
        before, deadline = words_carried(twin), time.monotonic() + 100
        command = twin.railcheck_command("run", "--checks", "rdma", "--hca", "mlx5_0", "--duration",
                                         "100", "--attempts", "1", "--format", "json")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as railcheck:
            while words_carried(twin) < before + 1e9:
                assert time.monotonic() < deadline, "no transfer started"
            twin.plant("down", "node2", "mlx5_0")
            report = railcheck.communicate(timeout=120)[0]
        assert "the port went down" in report, "the port's event is not in the report"


@test()
def ip_reaches_what_the_rails_reach():
    for network in ('addresses = "shared"', 'addresses = "per-port", family = "ipv6"'):
        for isolated in ("false", "true"):
            changes = f"networks.compute = {{ {network}, isolated = {isolated} }}\n{TWO_RAILS}"
            with start("hgx-h100-roce", 2, changes) as twin:
                expect(pings(twin, "node1 mlx5_0", "node2 mlx5_1"), isolated == "false")
                for fault in ("cut", "down") if isolated == "true" else ():
                    twin.plant(fault, "node2", "mlx5_0")
                    expect(pings(twin, "node1 mlx5_0", "node2 mlx5_0"), False)
                    expect(pings(twin, "node1 mlx5_1", "node2 mlx5_1"), True)
                    twin.mend()
                    expect(pings(twin, "node1 mlx5_0", "node2 mlx5_0"), True)


@test()
def a_port_loses_its_address_and_its_gids_and_gets_them_back():
    look = ("cat /sys/class/infiniband/mlx5_1/ports/1/gids/*; for family in -4 -6; do "
            "ip $family -o address; ip $family rule | cut -f 2; ip $family route show table all; "
            "done | sort")
    for network in ('addresses = "shared"', 'addresses = "per-port", family = "ipv6"'):
        with start("hgx-h100-roce", 2, f"networks.compute = {{ {network} }}\n{TWO_RAILS}") as twin:
            address = next(port["addresses"][0].partition("/")[0] for port in twin.ports()
                           if (port["node"], port["hca"]) == ("node2", "mlx5_1"))
            sound = twin.ssh("node2", look).stdout
            assert address in sound, sound
            twin.plant("no-address", "node2", "mlx5_1")
            bare = twin.ssh("node2", look).stdout
            assert address not in bare and ":ffff:" not in bare and "fd00:0" not in bare, bare
            twin.mend()
            expect(twin.ssh("node2", look).stdout, sound)
            expect(pings(twin, "node1 mlx5_1", "node2 mlx5_1"), True)


@test()
def sysfs_agrees_with_the_real_interfaces():
    real = r"""ip -o link | sed -E 's/^([0-9]+): ([^@:]+).* mtu ([0-9]+) .*/\2 \1 \3/' | sort"""
    built = "cd /sys/class/net; for i in *; do echo $i $(cat $i/ifindex $i/mtu); done | sort"
    for kind in ("hgx-h100-ib", "roce-lag", "pods-drawn-vfs"):
        with start(kind, 2) as twin:
            interfaces = twin.ssh("node2", real).stdout
            assert interfaces.count("\n") > 4, interfaces
            expect(twin.ssh("node2", built).stdout, interfaces)


@test()
def counters_show_in_sysfs_and_a_slow_driver_shows_them_late():
    def read(name):
        path = f"/sys/class/infiniband/mlx5_0/ports/1/{name}"
        return int(twin.ssh("node1", f"grep . {path}").stdout)

    with start("hgx-h100-roce", 2, TWO_RAILS) as twin:
        twin.plant("count", "node1", "mlx5_0", "cable_errors", "7")
        twin.plant("down", "node1", "mlx5_0")
        twin.mend()
        expect([read("counters/symbol_error"), read("counters/link_downed"),
                read("../../device/net/*/statistics/rx_crc_errors")], [0, 1, 7])
    with start("broadcom-old-kernel", 2) as twin:
        twin.plant("traffic", "node1", "all", "8gbit")
        seen = twin.ssh("node1", "for i in {1..25}; do sleep 0.1; "
                        "cat /sys/class/infiniband/bnxt_re0/ports/1/hw_counters/rx_bytes; done")
        values = sorted(set(map(int, seen.stdout.split())) - {0})
        steps = [(after - before) / 1e9 for before, after in zip(values, values[1:])]
        assert steps and all(abs(step - round(step)) < 1e-3 for step in steps), steps


@test()
def files_are_changed_on_one_node_only_and_mended():
    with start("hgx-h100-ib", 2) as twin:
        twin.plant("file", "node1", "ping", "#!/bin/sh\necho replaced")
        twin.plant("hide", "node1", "/sys/class/infiniband")
        twin.plant("hide", "node1", "head")
        look = "ping -V | sed -n 1p | cut -c -8; ls /sys/class/infiniband | wc -l; command -v head"
        expect(twin.ssh("node1", look).stdout, "replaced\n0\n")
        sound = twin.ssh("node2", look).stdout
        expect(sound, "ping fro\n12\n/usr/bin/head\n")
        twin.mend("node1")
        expect(twin.ssh("node1", look).stdout, sound)


@test()
def a_twin_that_is_killed_leaves_nothing():
    with start("hgx-h100-roce", 2) as twin:
        paths = [f"{folder}/left-by-twin-{os.getpid()}" for folder in ("/tmp", "/var/tmp", "/etc")]
        expect(twin.ssh("node1", f"touch {' '.join(paths)}").returncode, 0)
        expect(list(filter(os.path.exists, paths)), [])
        assert "twin-hub" not in Path("/proc/self/mounts").read_text(), "its mounts show outside"
        assert not Path("/sys/class/net/n1i2").exists(), "its interfaces show outside"
        expect_ended_by_killing(twin, twin.pid)


@test()
def a_twin_ends_with_the_process_that_it_was_started_for():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        with start("hgx-h100-ib", 2, end_with=owner.pid) as twin:
            expect_ended_by_killing(twin, owner.pid)


@test()
def the_command_starts_breaks_mends_and_stops_a_twin():
    def twin(*words):
        return subprocess.run([COMMAND, *words], capture_output=True, text=True, timeout=300,
                              stdin=subprocess.DEVNULL,
                              env=os.environ | {"RAILCHECK_TWIN": f"test-{os.getpid()}"})

    try:
        expect(twin("start", "hgx-h100-ib", "--nodes", "3", "--small-buffers", "--set", TWO_RAILS,
                    "--end-with", str(os.getpid())).returncode, 0)
        expect(twin("start", "hgx-h100-ib").returncode, 2)
        expect(twin("ssh", "node3", "hostname").stdout, "node3\n")
        expect(twin("exec", "ping", "-c", "1", "node2").returncode, 0)
        expect(twin("cut", "node2", "mlx5_1").returncode, 0)
        assert "Faults: cut node2 mlx5_1\n" in twin("status").stdout
        assert "FAULT  node2 mlx5_1" in twin("railcheck", "run").stdout
        expect(twin("mend").returncode, 0)
        expect(twin("railcheck", "rerun").returncode, 0)
    finally:
        expect(twin("stop").returncode, 0)
    assert "not running" in twin("status").stderr


@test(quick=False)
def the_demo_names_its_faults_and_says_that_it_is_a_model():
    done = subprocess.run([FOLDER / "demo"], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "not hardware" in done.stdout and "FAULT  node2 mlx5_" in done.stdout, done.stdout


@test()
def bad_input_is_refused_and_changes_nothing():
    def refusal(action, *arguments):
        try:
            action(*arguments)
        except TwinError as error:
            return str(error)
        raise AssertionError(f"{arguments} was not refused")

    assert "hgx-h100-ib" in refusal(start, "no-such-type", 2)
    assert "unknown key gpbs" in refusal(start, "hgx-h100-ib", 2, "cards.compute.gpbs = 1")
    assert "needs 8 names" in refusal(start, "hgx-h100-ib", 2, 'cards.compute.names = "one"')
    with start("hgx-h100-ib", 2) as twin:
        for words in ("cut node3 mlx5_0", "cut node1 mlx5_12", "cut node1", "slow node1 mlx5_0 x",
                      "pcie node1 mlx5_0 9x9", "member-down node1 mlx5_0", "hide node1 ../etc",
                      "file node1 /proc/none text", "file node1 /etc text"):
            refusal(twin.plant, *words.split())
        expect(twin.ask("status")["faults"], [])


@test()
def the_manual_lists_every_fault():
    manual = (FOLDER.parent.parent / "docs/twin.md").read_text()
    expect([name for name in faults.KINDS if f"`{faults.usage(name)}`" not in manual], [])
