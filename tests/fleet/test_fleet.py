"""The scripted fleet against the real railcheck, with the model's clock sped up."""
import copy
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from campaign import fleet_program, run_campaign
from score import score_report

FAST = "--speed=1000"
BRIEF = ["--checks=links,rdma"]


class Verdicts(unittest.TestCase):
    def test_a_healthy_fleet_passes_every_default_check(self):
        run = run_campaign(["8", "group-nodes=4", FAST])
        self.assertEqual((run.status, run.report["findings"]), (0, []))
        self.assertEqual([node["status"] for node in run.report["nodes"]], ["good"] * 8)
        reached = [hca["reached_gbps"] for node in run.report["nodes"] for hca in node["hcas"]
                   if hca["status"] == "good"]
        self.assertEqual([round(gbps) for gbps in reached], [392] * 64)

    def test_a_dead_a_slow_and_a_corrupting_card_are_named(self):
        run = run_campaign(["8", "dead=1,node=2,rail=1", "slow=1,node=5,rail=0",
                            "corrupt=1,node=7,rail=7", FAST], BRIEF)
        self.assertEqual(run.status, 1)
        self.assertCountEqual(
            [(found["kind"], found["node"], found["hca"]) for found in run.report["findings"]],
            [("no-traffic", "gpu2", "mlx5_3"), ("slow", "gpu5", "mlx5_0"),
             ("corrupt", "gpu7", "mlx5_9")])
        self.assertEqual({name: count for name, count in run.score.counts().items() if count},
                         {"named": 3})

    def test_a_dead_leaf_is_named(self):
        run = run_campaign(["12", "group-nodes=4", "leaves=given", "shuffled=1",
                            "dead-leaf=1,group=1,rail=2", FAST], BRIEF)
        self.assertEqual((run.score.named, run.score.good_cards_bad), ({"leaf10"}, set()))


class Bed(unittest.TestCase):
    def test_a_slow_disk_on_nfs_takes_its_time(self):
        run = run_campaign(["2", FAST, "--nfs", "--fsync-ms=10"], BRIEF)
        local = run_campaign(["2", FAST, "--fsync-ms=1"], BRIEF)
        cost = run.record["cost"]
        self.assertEqual(run.status, 0)
        self.assertGreater(cost["fsyncs"], local.record["cost"]["fsyncs"])
        self.assertGreaterEqual(cost["total_s"], cost["fsyncs"] * 0.010)

    def test_railcheck_gets_only_its_share_of_a_core(self):
        with tempfile.TemporaryDirectory() as folder:
            program, record = Path(folder, "busy.py"), Path(folder, "record.json")
            program.write_text("import time\nwhile time.process_time() < 0.1: pass\n"
                               "time.sleep(0.2)\n")
            subprocess.run([fleet_program(), "1", "--cpu=0.1", f"--record={record}",
                            f"--under={sys.executable} -S {program}"], capture_output=True,
                           check=True)
            cost = json.loads(record.read_text())["cost"]
        self.assertAlmostEqual(cost["cpu_s"], 0.1, delta=0.04)
        self.assertGreater(cost["total_s"], 0.8)

    def test_a_fleet_fits_with_one_open_file_for_each_node(self):
        run = run_campaign(["76", FAST], ["--checks=links", "--fanout=4"],
                           under=["prlimit", "--nofile=150"])
        self.assertEqual((run.status, len(run.report["nodes"]), run.score.lost_nodes),
                         (0, 76, set()))

    def test_bad_usage_is_refused(self):
        for words, message in ([[], "usage"], [["4", "sped=1"], 'no setting "sped"'],
                               [["4", "dead=33"], "33 parts are wanted, and 32 are left"],
                               [["4", "--cpu=2"], "--cpu takes a number"]):
            done = subprocess.run([fleet_program(), *words], capture_output=True, text=True)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)


class Scorer(unittest.TestCase):
    """Each test spoils a real report in one way."""

    @classmethod
    def setUpClass(cls):
        cls.real = run_campaign(["6", "dead=1,node=2,rail=0", FAST], BRIEF)

    def score(self, finding=(), node=(), hca=(), record=()):
        report = copy.deepcopy(self.real.report)
        report["findings"][0].update(finding)
        report["nodes"][4].update(node)
        for place, status in hca:
            report["nodes"][place]["hcas"][0]["status"] = status
        counts = score_report({**self.real.record, **dict(record)}, report).counts()
        return {name: count for name, count in counts.items() if count}

    def test_only_a_fault_on_exactly_the_card_names_it(self):
        self.assertEqual(self.score(), {"named": 1})
        self.assertEqual(self.score({"hca": None}), {"missed": 1, "false_faults": 1})
        self.assertEqual(self.score({"node": "gpu3"}), {"missed": 1, "false_faults": 1})
        self.assertEqual(self.score({"severity": "warning"}), {"missed": 1, "warned": 1})
        self.assertEqual(self.score({"kind": "ambiguous", "node": "gpu3", "peer": "gpu2"}),
                         {"missed": 1, "accused": 1})
        self.assertEqual(self.score({"severity": "warning", "hca": "mlx5_3"}),
                         {"missed": 1, "false_warnings": 1})

    def test_wrong_statuses_are_counted(self):
        self.assertEqual(self.score(node={"status": "suspect"}), {"named": 1, "suspect_nodes": 1})
        self.assertEqual(self.score(node={"status": "unreachable"}), {"named": 1, "lost_nodes": 1})
        self.assertEqual(self.score(hca=[(4, "bad"), (2, "good")]),
                         {"named": 1, "good_cards_bad": 1, "passed": 1})

    def test_a_card_under_a_dead_leaf_is_a_good_card(self):
        leaf = {"bad_cards": [], "under_bad_leaves": self.real.record["bad_cards"]}
        self.assertEqual(self.score(record=leaf),
                         {"missed": 1, "false_faults": 1, "good_cards_bad": 1})
        for name, named in (("leaf0", 1), ("leaf01", None)):
            finding = {"kind": "fabric", "node": None, "message": f"{name} is dead", "evidence": []}
            self.assertEqual(self.score(finding, record=leaf).get("named"), named)
