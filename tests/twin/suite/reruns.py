"""What a rerun, `status` and `--status good` say of a part that is still broken, or is mended."""
import contextlib
import json

from model.places import HUB_FOLDER

from .case import start, test

MTU = "/sys/class/net/rdma1/mtu"
BASELINE = f"{HUB_FOLDER}/baseline.json"
MACHINE = """
cards.ethernet = false
[cards.compute]
pci = "0000:{1a,4d,9c}:00"
names = "mlx5_{0..2}"
interfaces = "rdma{0..2}"
gpu_pci = []
"""


class Operator:
    def __init__(self, twin):
        self.twin, self.plant, self.mend = twin, twin.plant, twin.mend

    def does(self, words, status=0):
        done = self.twin.railcheck(*words.split())
        assert done.returncode == status, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout

    def expect_statuses(self, wanted):
        nodes = json.loads(self.does("status --format json"))["nodes"]
        assert [node["status"] for node in nodes] == wanted.split(), nodes

    def good(self, campaign=""):
        return self.does(f"report {campaign} --format hostlist --status good").strip()


@contextlib.contextmanager
def operating(nodes, changes=""):
    with start("hgx-h100-roce", nodes, changes + MACHINE) as twin:
        yield Operator(twin)


@test(quick=False)
def a_port_that_is_left_out_does_not_make_up_the_number_of_rails():
    with operating(2) as user:
        user.plant("down", "all", "mlx5_1")
        user.does("run --expect rails=3", 1)
        user.does("rerun --exclude-hca mlx5_1", 3)
        user.expect_statuses("bad bad")
        user.mend()
        user.does("rerun")
        user.expect_statuses("good good")


@test()
def an_unmet_mtu_stays_open_until_that_port_meets_as_much():
    with operating(2) as user:
        user.plant("file", "all", MTU, "1500\n")
        user.does("run --expect mtu=4000 --min-share 0", 1)
        user.does("rerun --exclude-hca mlx5_1", 3)
        user.does("rerun --expect mtu=1200", 3)
        user.does("rerun --expect mtu=2000", 1)
        assert user.good() == ""
        user.plant("file", "all", MTU, "\n")
        user.does("rerun", 3)
        user.expect_statuses("bad bad")
        user.plant("file", "all", MTU, "4200\n")
        user.does("rerun")
        user.expect_statuses("good good")


@test(quick=False)
def an_expectation_does_not_close_a_fault_against_the_baseline():
    with operating(2) as user:
        user.does(f"run --output {BASELINE}")
        user.plant("file", "all", MTU, "1500\n")
        user.does(f"run --baseline {BASELINE}", 1)
        user.does("rerun --expect mtu=1500", 3)
        user.expect_statuses("bad bad")


@test(quick=False)
def a_deviation_from_peers_needs_no_expectation_to_close():
    with operating(3) as user:
        user.plant("file", "node2", MTU, "1500\n")
        user.does("run --expect rails=3")
        user.plant("file", "node2", MTU, user.twin.ssh("node1", f"cat {MTU}").stdout)
        user.does("run --expect rate=25")
        nodes = json.loads(user.does("status --format json"))["nodes"]
        assert not any(node["findings"] for node in nodes), nodes


@test(quick=False)
def the_best_rail_does_not_answer_for_a_fleet_under_its_baseline():
    with operating(2) as user:
        user.does(f"run --output {BASELINE}")
        for hca, share in (("mlx5_0", "77%"), ("mlx5_1", "73%"), ("mlx5_2", "73%")):
            user.plant("slow", "all", hca, share)
        user.does(f"run --baseline {BASELINE} --min-share 0.5", 1)
        user.does("rerun --hca mlx5_0", 3)
        user.mend()
        user.does("rerun")


@test(quick=False)
def a_partner_that_shows_a_fault_is_no_longer_good():
    with operating(4) as user:
        user.does("run")
        user.plant("down", "node2", "mlx5_1")
        user.does("run -w node1 --partners node[2-4]")
        user.expect_statuses("good untested good good")
        assert user.good(1) == "node[1,3-4]"


@test(quick=False)
def a_slow_rail_that_a_spare_replaces_leaves_its_node_degraded():
    with operating(4) as user:
        user.plant("slow", "node2", "mlx5_0", "40%")
        user.does("run --rails 2")
        user.expect_statuses("good degraded good good")


@test(quick=False)
def a_bad_machine_is_not_good_under_its_earlier_id():
    with operating(3) as user:
        user.does("run")
        user.plant("cut", "node2", "mlx5_1")
        user.does("run -w 10.0.0.[1-3]", 1)
        assert user.good(1) == "node[1,3]"
        assert user.does("status -w node2 --format hostlist").strip() == "10.0.0.2"


@test(quick=False)
def closing_a_fault_does_not_make_a_node_good():
    with operating(3) as user:
        user.plant("cut", "node2", "mlx5_1")
        user.does("run --checks rdma", 1)
        user.does("run --checks rdma --hca mlx5_0")
        user.does("close node2 --reason tired")
        user.expect_statuses("good untested good")


@test(quick=False)
def a_baseline_demands_tools_that_it_could_not_run():
    with operating(2, 'login = "user"\nsoftware = ["ofed"]\n') as user:
        user.does(f"run --output {BASELINE}")
        user.plant("hide", "all", "flint")
        assert "lacks flint" in user.does(f"run --baseline {BASELINE}", 1)
        user.does("rerun --expect tools=ibstatus", 3)
