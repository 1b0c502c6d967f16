"""
A scripted agent and a real one on the twin exchange the same messages in the same campaign: the
same kinds in the same order, with the same fields set, and of the same size within a margin. It
needs root, and tests/e2e/twin/fleet.bats runs it.
"""
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from campaign import PROJECT, run_campaign

sys.path.insert(0, str(PROJECT / "tests/twin"))
from model.twin import Twin, become_root, owner  # noqa: E402

MARGIN_SHARE, MARGIN_BYTES = 0.1, 40
OPTIONS = ["--size=1M"]
MACHINE = """
software = ["ofed", "sudo"]
[cards.compute]
names = "mlx5_{0,3..9}"
[cards.ethernet]
pci = "0000:1b:00"
names = "mlx5_{1,2}"
behind = "compute:0"
network = ["front", "none"]
state = ["active", "down"]
"""
SSH = """#!/bin/bash
case " $* " in *" -G "* | *" -V "*) exec /usr/bin/ssh "$@" ;; esac
node=$(grep -o 'node[12]' <<<"$*" | head -n 1)
tee "${0%/*}/$node.in" | /usr/bin/ssh "$@" | tee "${0%/*}/$node.out"
"""
# The twin's nodes show this machine's own kernel and image.
NOT_COMPARED = (".image.", ".guest", ".lockdown")


def read_messages(path):
    """Each with its size. What comes before them is the login's, and heartbeats go by the clock."""
    unframed = re.sub(rb"(?s)\x00\xffRC..", b"", path.read_bytes())
    lines = re.findall(rb'({"kind":"[a-z-]+"[ -~]*})\n', unframed)
    return [(message, len(line)) for line in lines
            if (message := json.loads(line))["kind"] != "heartbeat"]


def fields(value, path=""):
    """The paths of all that is set, with the names in lists of named values."""
    if isinstance(value, dict):
        named = f"={value['name']}" if "value" in value and "name" in value else ""
        return {found for key, inner in value.items()
                for found in fields(inner, f"{path}{named}.{key}")}
    if isinstance(value, list):
        return {found for inner in value for found in fields(inner, path)}
    is_set = value is not None and value is not False
    return {path} if is_set and not any(part in path for part in NOT_COMPARED) else set()


class Likeness(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.twin = self.enterContext(Twin.start("hgx-h100-roce", nodes=2, changes=MACHINE))

    def compare(self, real_path, scripted_path):
        real, scripted = read_messages(real_path), read_messages(scripted_path)
        self.assertGreater(len(real), 20)
        self.assertEqual([message["kind"] for message, _ in real],
                         [message["kind"] for message, _ in scripted])
        for place, ((one, size), (other, other_size)) in enumerate(zip(real, scripted)):
            with self.subTest(file=scripted_path.name, place=place, kind=one["kind"]):
                self.assertEqual(fields(one), fields(other))
                self.assertLessEqual(abs(size - other_size), size * MARGIN_SHARE + MARGIN_BYTES,
                                     f"\n{str(one)[:400]}\n{str(other)[:400]}")

    def check_campaign(self, *words):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.chown(folder, *owner())
        (folder / "ssh").write_text(SSH)
        (folder / "ssh").chmod(0o755)
        command = self.twin.railcheck_command("run", "--via=ssh", f"--db={folder}/db", *OPTIONS)
        real = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300,
                              env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"})
        scripted = run_campaign(["2", "leaves=hidden", "--speed=100", "--all-counters",
                                 f"--capture={folder}", *words], OPTIONS)
        self.assertEqual(real.returncode, scripted.status, real.stderr)
        for node in (0, 1):
            for way in ("in", "out"):
                self.compare(folder / f"node{node + 1}.{way}", folder / f"gpu{node}.{way}")

    def test_a_healthy_pair(self):
        self.check_campaign()

    def test_a_pair_with_a_dead_card(self):
        self.twin.plant("cut", "--keep-ip", "node2", "mlx5_4")
        self.check_campaign("failing-connections=1,node=1,rail=2,chance=100")


if __name__ == "__main__":
    become_root()
    unittest.main()
