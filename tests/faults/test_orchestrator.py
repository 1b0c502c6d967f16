"""The orchestrator is stopped, or its machine runs out of something."""
import os
import random
import resource
import signal
import sqlite3
import threading
import time
from contextlib import closing

from scripted_agent import Cue
from rig import DEAD, IN_FULL, FaultCase, Rig

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
FULL_DISK = 0
MOMENTS = 500 if IN_FULL else 50


def status_after(number):
    return -number if number == signal.SIGKILL else 128 + number


def run_with_write_fault(rig, nth, number):
    """Injects a fault at a campaign's n-th write. Returns the status, or None if it had fewer."""
    injected = rig.folder / "injected"
    status = rig.run(env={"LD_PRELOAD": os.environ["WRITE_FAULT_LIBRARY"],
                          "WRITE_FAULT": f"{nth} {int(number)} {injected}"})
    return status if injected.exists() else None


def has_campaign(rig):
    try:
        return bool(rig.query("SELECT * FROM v_campaigns"))
    except sqlite3.OperationalError:
        return False


class StopCase(FaultCase):
    def assert_recovers(self, rig):
        """Stopped before a campaign was stored, it leaves a database that serves the next."""
        if has_campaign(rig):
            self.assert_sound(rig)
            self.assert_rerun_finishes(rig)
        else:
            self.assertEqual(rig.agents, [])
            self.assertEqual(rig.run(), 1 if rig.fabric.dead else 0, rig.errors)
            self.assert_sound(rig)


class Signals(StopCase):
    """A moment is the n-th request to a node, which is left unanswered."""

    def stop_at(self, rig, node, nth, number):
        stored = set()

        def signals(agent, _):
            stored.update(rig.measurements())
            agent.answers = False
            rig.process.send_signal(number)

        cue = Cue(node, signals, nth)
        self.assertEqual(rig.run(cues=[cue]), status_after(number), rig.errors)
        self.assertTrue(cue.fired)
        self.assertLessEqual(stored, rig.measurements())
        (status, finished), = rig.query("SELECT status, finished FROM v_campaigns")
        self.assertIn(status, ("incomplete", "fail") if rig.fabric.dead else ("incomplete",))
        if number != signal.SIGKILL:
            self.assertEqual(rig.report()["campaign"]["finished"], finished)
            self.assertIsNotNone(finished)

    def test_what_a_job_had_measured_before_the_signal_is_stored(self):
        def signals(agent, _):
            agent.answers = False
            rig.process.send_signal(signal.SIGTERM)

        with Rig(nodes=2) as rig:
            self.assertEqual(rig.run(cues=[Cue("n1", signals, kind="rdma-close")]), 143, rig.errors)
            self.assertEqual(rig.query("SELECT test, count(*) FROM v_measurements WHERE"
                                       " json_extract(figures, '$.moved_bytes') > 0 GROUP BY 1"),
                             [("both-ways", 4), ("latency", 2), ("read", 4), ("read-cold", 4),
                              ("write", 4)])
            self.assert_sound(rig)

    def test_a_stop_longer_than_the_timeout_costs_no_pair(self):
        def stops(agent, reply):
            rig.process.send_signal(signal.SIGSTOP)
            threading.Timer(3.5, rig.process.send_signal, [signal.SIGCONT]).start()
            agent.send(reply)

        with Rig(nodes=2) as rig:
            cue = Cue("n1", stops, kind="rdma-run")
            self.assertEqual(rig.run("--timeout", "3", cues=[cue]), 0, rig.errors)
            self.assertTrue(cue.fired)
            self.assertEqual(rig.query("SELECT status FROM v_pairs"), [("pass",)])

    def test_at_seeded_moments(self):
        chance = random.Random(8)
        fleets = []
        for dead in ((), [DEAD]):
            with Rig(dead=dead) as rig:
                rig.run()
                fleets.append((dead, {p.node.name: len(p.asked) for p in rig.agents}))
        for moment in range(MOMENTS):
            dead, counts = fleets[moment % len(fleets)]
            node, number = chance.choice(sorted(counts)), SIGNALS[moment % len(SIGNALS)]
            nth = chance.randint(1, counts[node])
            with self.subTest(f"{number.name} at request {nth} to {node}, dead: {dead}"), \
                    Rig(dead=dead) as rig:
                self.stop_at(rig, node, nth, number)
                self.assert_recovers(rig)


class Writes(StopCase):
    """A moment is SQLite's n-th write, so most are in the middle of a commit."""

    def each_write(self, number, stride, check):
        """Goes on until the campaign ends before that write."""
        nth, injected = 1, 0
        while True:
            with Rig(dead=[DEAD], new_db=True) as rig:
                status = run_with_write_fault(rig, nth, number)
                if status is None:
                    break
                with self.subTest(f"write {nth}"):
                    check(rig, status)
                    self.assert_recovers(rig)
            nth, injected = nth + (3 if IN_FULL else stride), injected + 1
        self.assertGreater(injected, 5)

    def test_killed(self):
        self.each_write(signal.SIGKILL, 67,
                        lambda _, status: self.assertEqual(status, -signal.SIGKILL))

    def test_the_disk_fills(self):
        def check(rig, status):
            self.assertIn(status, (1, 3) if has_campaign(rig) else (2,), rig.errors)
            if status != 1:
                self.assertIn("disk", rig.errors)
                self.assertIn(str(rig.db), rig.errors)

        self.each_write(FULL_DISK, 59, check)


class Shortages(StopCase):
    def test_a_file_size_limit_in_mid_campaign(self):
        def limits(agent, reply):
            size = os.path.getsize(f"{rig.db}-wal")
            resource.prlimit(rig.process.pid, resource.RLIMIT_FSIZE, (size, size))
            agent.send(reply)

        with Rig() as rig:
            self.assertEqual(rig.run(cues=[Cue("n1", limits, 2, "rdma-open")]), 3, rig.errors)
            self.assertIn("results could not be stored", rig.errors)
            self.assertEqual(rig.report()["campaign"]["status"], "incomplete")
            self.assertIn("results could not be stored", rig.report()["notes"][-1])
            self.assert_recovers(rig)
            self.assertEqual(rig.run("--format", "text",
                                     cues=[Cue("n1", limits, 2, "rdma-open")]), 3, rig.errors)
            self.assertIn("it stopped, since the database failed", rig.output)
            self.assertNotIn("killed", rig.output)

    def test_a_reader_that_holds_a_file_on_nfs_stops_no_campaign(self):
        def read():
            with closing(sqlite3.connect(rig.db)) as db:
                db.executescript("BEGIN; SELECT count(*) FROM v_nodes")
                held.set()
                while rig.process.poll() is None and "waiting" not in errors.read_text():
                    time.sleep(0.05)
                seen.extend(db.execute("SELECT count(*) FROM v_measurements"))

        def starts_reader(agent, reply):
            reader.start()
            held.wait()
            agent.send(reply)

        with Rig() as rig:
            rig.query("PRAGMA journal_mode = DELETE")  # as it is on NFS
            reader, held, seen = threading.Thread(target=read), threading.Event(), []
            errors = rig.folder / "err"
            status = rig.run(cues=[Cue("n1", starts_reader, 1, "rdma-open")])
            reader.join()
            self.assertEqual(status, 0, rig.errors)
            self.assertIn(f"another program holds database {rig.db}", rig.errors)
            self.assertLess(seen[0][0], len(rig.measurements()))
            self.assert_sound(rig)

    def test_a_reader_that_goes_away_in_mid_campaign_costs_no_result(self):
        for stream, status in (("stdout", 3), ("stderr", 0)):
            reader, writer = os.pipe()

            def leaves(agent, reply, reader=reader):
                os.close(reader)
                agent.send(reply)

            with self.subTest(stream), Rig() as rig:
                cue = Cue("n1", leaves, kind="rdma-run")
                self.assertEqual(rig.run(cues=[cue], **{stream: writer}), status, rig.errors)
                self.assertTrue(cue.fired)
                self.assertEqual(rig.query("SELECT status FROM v_campaigns"), [("pass",)])
                self.assert_sound(rig)
            os.close(writer)

    def test_too_few_files_are_named_and_a_soft_limit_is_raised(self):
        with Rig() as rig:
            self.assertEqual(rig.run(prefix=["prlimit", "--nofile=16"]), 2, rig.errors)
            self.assertRegex(rig.errors, r"ulimit")
            self.assertEqual(rig.agents, [])
            self.assertEqual(rig.run(prefix=["prlimit", "--nofile=16:"]), 0, rig.errors)

    def test_files_run_out_at_each_count_in_turn(self):
        """Files that it inherits are ones that its own estimate does not know of."""
        limit, short = 256, 0
        for free in range(4, limit, 1 if IN_FULL else 3):
            held = [os.open(os.devnull, os.O_RDONLY) for _ in range(limit - 3 - free)]
            with Rig() as rig:
                status = rig.run(prefix=["prlimit", f"--nofile={limit}"], pass_fds=held)
                for fd in held:
                    os.close(fd)
                if status == 0:
                    break
                short += 1
                with self.subTest(f"{free} free"):
                    self.assertIn(status, (2, 3), rig.errors)
                    self.assertRegex(rig.errors + rig.output, "(?i)open files")
                    self.assertNotRegex(rig.output, r'"severity": *"fault"')
                    self.assert_recovers(rig)
        self.assertEqual((status, short > 0), (0, True))
