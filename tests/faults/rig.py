"""Runs the real railcheck, $RAILCHECK, against scripted agents, and holds it to its promises."""
import functools
import json
import os
import select
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path

from hardware import RAILS, Fabric, Node
from scripted_agent import AGENT, ScriptedAgent

PATIENCE_S = 180
SANITIZER_EXIT = 99
DEAD = "n3 mlx5_1"
VERDICT = [("no-traffic", "n3", "mlx5_1")]
# Without FAULTS_IN_FULL, a test whose cases are many takes a fixed share of them.
IN_FULL = bool(os.environ.get("FAULTS_IN_FULL"))


@functools.lru_cache
def empty_database():
    """To make one takes as long as a whole campaign."""
    with Rig(nodes=1, new_db=True) as rig:
        rig.run("--checks", "links")
        with closing(sqlite3.connect(rig.db)) as db:
            db.executescript("PRAGMA foreign_keys = ON; DELETE FROM campaigns;"
                             " DELETE FROM sqlite_sequence")
        return rig.db.read_bytes()


class Rig:
    """A fleet n1, n2..., and a database. Use it in a `with`."""

    def __init__(self, nodes=4, dead=(), new_db=False):
        self.folder = Path(tempfile.mkdtemp(prefix="railcheck-faults."))
        self.db = self.folder / "railcheck.db"
        self.fabric = Fabric(dead)
        self.nodes = nodes
        self.listeners = {}
        self.process = self.agents = self.output = self.errors = None
        (self.folder / "agent").write_bytes(AGENT)
        if not new_db:
            self.db.write_bytes(empty_database())
        for number in range(1, nodes + 1):
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(str(self.folder / f"n{number}"))
            listener.listen()
            self.listeners[listener] = number

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()
        for listener in self.listeners:
            listener.close()
        shutil.rmtree(self.folder)

    def environment(self):
        sanitizers = f"exitcode={SANITIZER_EXIT}:verify_asan_link_order=0:quarantine_size_mb=4"
        return {"PATH": f"{Path(__file__).resolve().parent / 'bin'}:{os.environ['PATH']}",
                "REAL_SSH": shutil.which("ssh"), "AGENT_SOCKETS": str(self.folder),
                "HOME": str(self.folder), "RAILCHECK_DB": str(self.db),
                "ASAN_OPTIONS": sanitizers, "UBSAN_OPTIONS": sanitizers}

    def serve(self, cues, ended):
        """Starts a scripted agent for each login, until `ended` can be read."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            ready = select.select([*self.listeners, ended], [], [],
                                  max(0, deadline - time.monotonic()))[0]
            assert ready, "railcheck hangs"
            if ended in ready:
                return
            for listener in ready:
                node = Node(self.listeners[listener], self.fabric)
                self.agents.append(ScriptedAgent(node, listener.accept()[0], cues))
                self.agents[-1].start()

    def await_agents(self):
        for agent in self.agents:
            agent.join(PATIENCE_S)
            assert not agent.is_alive(), f"the agent of {agent.node.name} was left running"
            if agent.error:
                raise agent.error

    def railcheck(self, *words, cues=(), prefix=(), env=None, **streams):
        """Returns its exit status, once it and all agents have ended."""
        self.agents = []
        with open(self.folder / "out", "w+") as out, open(self.folder / "err", "w+") as err:
            self.process = subprocess.Popen(
                [*prefix, os.environ["RAILCHECK"], *words], stdin=subprocess.DEVNULL,
                env={**self.environment(), **(env or {})},
                **{"stdout": out, "stderr": err, **streams})
            ended = os.pidfd_open(self.process.pid)
            self.serve(cues, ended)
            os.close(ended)
        self.output, self.errors = ((self.folder / n).read_text() for n in ("out", "err"))
        self.await_agents()
        assert self.process.wait() != SANITIZER_EXIT, self.errors
        return self.process.returncode

    def run(self, *options, **how):
        return self.railcheck("run", "-w", f"n[1-{self.nodes}]", "--via", "ssh", "-F", "none",
                              "--agent", self.folder / "agent", "--seed", "1", "--format", "json",
                              *options, **how)

    def rerun(self, *options, **how):
        return self.railcheck("rerun", "--agent", self.folder / "agent", "--format", "json",
                              *options, **how)

    def asked_of(self, name):
        return next(agent.asked for agent in self.agents if agent.node.name == name)

    def report(self):
        return json.loads(self.output)

    def query(self, sql):
        with closing(sqlite3.connect(f"file:{self.db}?mode=rw", uri=True, timeout=60)) as db:
            return db.execute(sql).fetchall()

    def measurements(self):
        return set(self.query("SELECT * FROM v_measurements"))

    def statuses(self):
        """Of each node, by the latest campaign that took it."""
        return dict(self.query("SELECT id, status FROM v_nodes ORDER BY campaign"))

    def faults(self):
        return self.query("SELECT DISTINCT kind, node, hca FROM v_findings"
                          " WHERE severity = 'fault'")


class FaultCase(unittest.TestCase):
    def assert_sound(self, rig):
        """What must hold whatever went wrong."""
        self.assertEqual(rig.query("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(rig.query("PRAGMA foreign_key_check"), [])
        self.assert_good_was_measured(rig)
        sick = {end.split()[0] for end in rig.fabric.dead}
        for node, status in rig.query("SELECT id, status FROM v_nodes"):
            self.assertNotEqual(status, "good" if node in sick else "bad", node)
        self.assertEqual(rig.query("SELECT * FROM v_measurements WHERE status = 'pass'"
                                   " AND NOT coalesce(gbps, latency_us, 0) BETWEEN 1 AND 200"), [])

    def assert_good_was_measured(self, rig):
        passed = set()
        for test, gbps, source, sink in rig.query(
                "SELECT test, gbps, from_node || ' ' || from_hca, to_node || ' ' || to_hca"
                " FROM v_measurements WHERE status = 'pass' AND test IN ('read', 'write')"):
            self.assertEqual(rig.fabric.measured.get(gbps), {source, sink})
            passed |= {(source, test, "out"), (sink, test, "in")}
        good = {end for end, in rig.query("SELECT node || ' ' || name FROM v_hcas"
                                          " WHERE status = 'good'")}
        good |= {f"{node} mlx5_{rail}" for rail in range(RAILS) for node, in rig.query(
            "SELECT id FROM v_nodes WHERE campaign IN"
            " (SELECT id FROM v_campaigns WHERE status = 'pass')")}
        owed = {(end, test, way) for end in good for test in ("read", "write")
                for way in ("in", "out")}
        self.assertEqual(owed - passed, set())

    def assert_rerun_finishes(self, rig):
        """With the verdict of a campaign that nothing disturbed."""
        before = rig.measurements()
        self.assertEqual(rig.rerun(), 1 if rig.fabric.dead else 0, rig.errors)
        self.assert_sound(rig)
        self.assertLessEqual(before, rig.measurements())
        self.assertEqual([(f["kind"], f["node"], f["hca"]) for f in rig.report()["findings"]],
                         VERDICT if rig.fabric.dead else [])
        self.assertEqual({node: status for node, status in rig.statuses().items()
                          if status != "good"}, {"n3": "bad"} if rig.fabric.dead else {})
