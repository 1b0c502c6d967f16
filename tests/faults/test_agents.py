"""Agents that end, fall silent or talk nonsense, at each point of a campaign."""
from concurrent.futures import ThreadPoolExecutor

import misbehave
from scripted_agent import Cue
from rig import DEAD, IN_FULL, VERDICT, FaultCase, Rig

INTAKE = ("discover", "programs", "watch", "rdma-probe", "tools")
RDMA = ("rdma-open", "rdma-connect", "rdma-fill", "rdma-run", "rdma-check", "rdma-close")
IP = ("ip-serve", "ip-drive", "ip-stop")


def requests_to(node, **fleet):
    with Rig(**fleet) as rig:
        rig.run()
        return rig.asked_of(node)


class AgentCase(FaultCase):
    def disturb(self, rig, cue, *options):
        """Returns the exit status. Nobody but a planted HCA may be blamed."""
        status = rig.run(*options, cues=[cue])
        self.assertTrue(cue.fired)
        self.assertIn(status, (1, 3) if rig.fabric.dead else (0, 3), rig.errors)
        self.assertNotIn("\x1b", rig.errors)
        self.assert_sound(rig)
        if not rig.fabric.dead:
            self.assertEqual(rig.faults(), [])
        return status

    def assert_lost(self, rig, node, cause):
        """It alone, and the others are tested without it."""
        findings = rig.report()["findings"]
        self.assertEqual([(f["kind"], f["node"]) for f in findings], [("unreachable", node)])
        self.assertIn(cause, findings[0]["message"])
        self.assertEqual({name: status for name, status in rig.statuses().items()
                          if status != "good"}, {node: "unreachable"})


class Endings(AgentCase):
    def test_undisturbed_agents_pass_and_a_dead_hca_is_found(self):
        for dead, status, faults in (((), 0, []), ([DEAD], 1, VERDICT)):
            with Rig(dead=dead) as rig:
                self.assertEqual(rig.run(), status, rig.errors)
                self.assertEqual(rig.faults(), faults)
                self.assert_sound(rig)
                self.assertEqual(set(rig.asked_of("n1")), {*INTAKE, *RDMA, *IP})

    def test_an_agent_ends_at_each_request_in_turn(self):
        for nth in range(1, len(requests_to("n1", nodes=3)) + 1):
            cue = Cue("n1", misbehave.ends, nth)
            with self.subTest(str(cue)), Rig(nodes=3) as rig:
                self.assertEqual(self.disturb(rig, cue), 3)
                self.assert_lost(rig, "n1", "connection lost")


class FollowUps(AgentCase):
    def test_the_dead_hcas_node_or_its_partner_ends_and_a_rerun_has_the_verdict(self):
        cues = []
        for node in ("n1", "n2", "n3", "n4"):
            cues += [Cue(node, act, nth) for nth in range(1, len(requests_to(node, dead=[DEAD])))
                     for act in (misbehave.ends, misbehave.answers_and_ends)]
        for cue in cues if IN_FULL else cues[::37]:
            with self.subTest(str(cue)), Rig(dead=[DEAD]) as rig:
                self.disturb(rig, cue)
                self.assert_rerun_finishes(rig)


class Silences(AgentCase):
    """They take seconds of waiting and no work, so the cases run side by side."""

    def side_by_side(self, case, kinds):
        with ThreadPoolExecutor(len(kinds)) as pool:
            for kind, future in [(kind, pool.submit(case, kind)) for kind in kinds]:
                with self.subTest(kind):
                    future.result()

    def freeze(self, kind):
        with Rig(nodes=3) as rig:
            self.assertEqual(self.disturb(rig, Cue("n1", misbehave.freezes, kind=kind)), 3)
            self.assert_lost(rig, "n1", "stopped answering")

    def hang(self, kind):
        with Rig(nodes=3) as rig:
            cue = Cue("n1", misbehave.hangs, kind=kind)
            self.assertEqual(self.disturb(rig, cue, "--duration", "0.1", "--size", "4K"), 3)
            self.assert_lost(rig, "n1", f"did not answer {kind}")

    def test_a_node_freezes_in_each_phase_or_a_transfer_hangs(self):
        cases = [(self.freeze, kind) for kind in INTAKE + RDMA + IP]
        cases += [(self.hang, kind) for kind in RDMA]
        self.side_by_side(lambda case: case[0](case[1]), cases)


class Nonsense(AgentCase):
    def each(self, acts, kinds):
        for act in acts:
            for kind in kinds:
                yield Cue("n1", act, kind=kind)

    def assert_cut_off(self, cue, cause="broke the protocol"):
        with self.subTest(str(cue)), Rig(nodes=3) as rig:
            self.assertEqual(self.disturb(rig, cue), 3)
            self.assert_lost(rig, "n1", cause)

    def test_a_broken_line_costs_its_node_alone(self):
        kinds = INTAKE + RDMA + IP if IN_FULL else ("discover", "rdma-run")
        for cue in self.each((misbehave.truncates, misbehave.overflows, misbehave.babbles,
                              misbehave.nests, misbehave.skips_ahead, misbehave.repeats_an_id,
                              misbehave.answers_twice, misbehave.mistakes_the_kind,
                              misbehave.asks_back), kinds):
            self.assert_cut_off(cue)
        for cue in self.each([misbehave.ends_in_mid_line], kinds):
            self.assert_cut_off(cue, "connection lost")

    def test_a_figure_that_cannot_be_is_not_believed(self):
        figures = [misbehave.giving(float, n) for n in (-1.0, 1e12, 1e300, float("inf"))]
        numbers = [misbehave.giving(int, n) for n in (-2, 2 ** 63)]
        for cue in self.each(figures, ("discover", "rdma-run")):
            self.assert_cut_off(cue)
        for cue in self.each(numbers, ("discover", "ip-serve")):
            self.assert_cut_off(cue)

    def test_a_refusal_or_a_wrong_count_is_no_pass(self):
        counted = ("watch", "rdma-probe", *RDMA, *IP)
        for cue in [*self.each([misbehave.refuses], INTAKE + RDMA + IP),
                    *self.each([misbehave.omits_a_lane, misbehave.adds_lanes], counted)]:
            with self.subTest(str(cue)), Rig(nodes=2) as rig:
                self.assertEqual(self.disturb(rig, cue), 3)

    def test_a_transfer_without_its_figure_is_no_pass(self):
        for nth in range(1, 5):
            cue = Cue("n1", misbehave.omits_figures, nth, "rdma-run")
            with self.subTest(str(cue)), Rig(nodes=2) as rig:
                self.assertEqual(self.disturb(rig, cue), 3)

    def test_a_value_that_cannot_be_read_closes_no_mismatch(self):
        def has_old_firmware(agent, reply):
            for card in reply["body"]["hcas"]:
                card["firmware"] = "1.0"
            agent.send(reply)

        with Rig(nodes=2) as rig:
            cues = [Cue(node, has_old_firmware, kind="discover") for node in ("n1", "n2")]
            self.assertEqual(rig.run("--expect", "firmware=2.0", cues=cues), 1, rig.errors)
            found = rig.query("SELECT kind, message FROM v_open_findings")
            self.assertIn("mismatch", dict(found))
            self.assertEqual(rig.run("--expect", "firmware=2.0"), 3, rig.output)
            self.assertEqual(rig.query("SELECT kind, message FROM v_open_findings"), found)

    def test_numbers_at_their_limits_break_nothing(self):
        acts = [misbehave.giving(int, n) for n in (0, 2 ** 31 - 1)]
        for cue in self.each(acts, ("discover", "rdma-open", "rdma-run", "ip-serve")):
            with self.subTest(str(cue)), Rig(nodes=3) as rig:
                self.assertIn(rig.run(cues=[cue]), (0, 1, 3), rig.errors)
                self.assertTrue(cue.fired)
                self.assertEqual([fault for fault in rig.faults() if fault[1] != "n1"], [])


class Strangers(AgentCase):
    def spoil(self, symptom, times):
        """Cues by which n1's first tests of n2's server fail, and that has stopped listening."""
        def fails(agent, reply):
            agent.send({**reply, "body": {"lanes": [{"symptom": symptom, "detail": "refused"}]}})

        def deaf(agent, reply):
            agent.send({**reply, "body": {"lanes": [{} for _ in reply["body"]["lanes"]]}})

        return [Cue(node, act, nth, kind) for nth in range(1, times + 1)
                for node, act, kind in (("n1", fails, "ip-drive"), ("n2", deaf, "ip-stop"))]

    def test_a_server_that_a_stranger_took_costs_no_node_its_verdict(self):
        for symptom, times in (("closed", 2), ("busy", 2), ("failed", 1)):
            with self.subTest(symptom), Rig(nodes=2) as rig:
                cues = self.spoil(symptom, times)
                self.assertEqual(rig.run("--checks", "iperf3", cues=cues), 0, rig.output)
                self.assertTrue(all(cue.fired for cue in cues))

    def test_a_server_that_always_ends_is_its_nodes_fault(self):
        with Rig(nodes=2) as rig:
            self.assertEqual(rig.run("--checks", "iperf3", cues=self.spoil("closed", 99)), 1)
            self.assertEqual(rig.faults(), [("tool", "n2", None)])
