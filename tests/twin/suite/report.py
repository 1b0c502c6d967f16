"""A campaign on a twin, and what tests ask of its report."""
import re

TRANSFERS = ("read", "write")
BLAMING_WARNINGS = ("no-traffic", "slow", "corrupt", "path", "ambiguous", "flaky", "errors")


def place(port):
    return port["node"], port["hca"]


class Report:
    """A campaign's exit status and report, beside the truth about the twin's ports."""

    def __init__(self, ports, status, report, host_limit=None):
        self.ports, self.status, self.report = ports, status, report
        self.host_limit = host_limit
        self.used = [port for port in self.ports if port["used"]]
        self.findings = self.report["findings"]
        self.faults = [finding for finding in self.findings if finding["severity"] == "fault"]
        self.warnings = [finding for finding in self.findings if finding["severity"] == "warning"]
        self.nodes = {node["id"]: node for node in self.report["nodes"]}
        self.hcas = {(node["id"], hca["label"]): hca
                     for node in self.report["nodes"] for hca in node["hcas"]}
        self.measurements = [measurement for pair in self.report["pairs"]
                             for measurement in pair["measurements"]]

    def require(self, holds, claim):
        if holds:
            return
        lines = [claim, f"railcheck exited {self.status}; "
                 + ", ".join(f"{name} {node['status']}" for name, node in self.nodes.items())]
        lines += [" ".join(str(finding[key]) for key in (
            "severity", "kind", "node", "hca", "peer", "message") if finding[key])
            + "".join(f" [{line}]" for line in finding["evidence"][:1])
            for finding in self.findings[:8]]
        lines += [f"and {len(self.findings) - 8} more findings"] * (len(self.findings) > 8)
        raise AssertionError("\n".join(lines))

    def transfers(self, status=None):
        return [measurement for measurement in self.measurements
                if measurement["check"] == "rdma" and measurement["test"] in TRANSFERS
                and status in (None, measurement["status"])]

    def port(self, node, label):
        """The truth about what the report calls so. It may leave out the ":1" of a first port."""
        return next((port for port in self.ports
                     if port["node"] == node and port["hca"] in (label, f"{label}:1")), None)

    def ends(self, measurement):
        return [self.port(measurement[end], measurement[f"{end}_hca"]) for end in ("from", "to")]

    def tested(self, status=None):
        return {place(port) for transfer in self.transfers(status) for port in self.ends(transfer)}

    def says(self, pattern, texts=None):
        """In its notes, unless other texts are given."""
        return any(re.search(pattern, text, re.I)
                   for text in (self.report["notes"] if texts is None else texts))

    def expect_status(self, status):
        self.require(self.status == status, f"the exit status should be {status}")

    def expect_note(self, pattern):
        self.require(self.says(pattern),
                     f"a note should match {pattern!r}, among {self.report['notes']}")

    def expect_finding(self, severity=None, pattern="", **members):
        """Returns those that match. The pattern is for the message, evidence and advice."""
        found = [finding for finding in self.findings if severity in (None, finding["severity"])
                 and self.says(pattern, [text_of(finding)])
                 and all(finding[key] == value for key, value in members.items())]
        self.require(found, f"there should be a {severity or 'finding'} with {members} {pattern!r}")
        return found

    def expect_healthy(self):
        """It passes, blames nothing, and has proved each port that a job would use."""
        self.require(self.status == 0 and not self.faults, "a healthy fleet should pass")
        self.expect_blamed_only([])
        self.require(not self.host_limit or any(map(self.is_host_limit, self.findings)),
                     f"a warning should name the host's {self.host_limit} as the limit")
        unproved = sorted({place(port) for port in self.used} - self.tested("pass"))
        self.require(not unproved, f"these ports have no passing transfer: {unproved}")
        self.require(all(node["status"] == "good" for node in self.nodes.values()),
                     "every node should be good")

    def hit(self, port):
        """The ports that a fault of this one's cable hits."""
        return [other for other in self.ports
                if other["node"] == port["node"] and other["hca"] in port["same_cable"]]

    def met(self, ports):
        """The other ends of their failed measurements."""
        return [end for measurement in self.measurements
                if measurement["check"] == "rdma" and measurement["status"] == "fail"
                and any(end in ports for end in self.ends(measurement))
                for end in self.ends(measurement) if end not in ports]

    def named_by(self, finding):
        """With no HCA, a finding is on all that its node uses."""
        if finding["hca"] is None:
            return [port for port in self.used if port["node"] == finding["node"]]
        return [self.port(finding["node"], finding["hca"])]

    def is_host_limit(self, finding):
        """It is the warning that the machine type calls for."""
        return self.host_limit and (finding["severity"], finding["node"], finding["cause"]) == (
            "warning", None, self.host_limit)

    def expect_blamed_only(self, ports):
        for finding in self.findings:
            if self.is_host_limit(finding):
                continue
            if finding["severity"] == "fault" or finding["kind"] in BLAMING_WARNINGS:
                named = self.named_by(finding)
                self.require(named and all(port in ports for port in named),
                             f"nothing should be blamed but {sorted(set(map(place, ports)))}")
        for (node, label), hca in self.hcas.items():
            self.require(hca["status"] not in ("bad", "suspect") or self.port(node, label) in ports,
                         f"{node} {label} should not be {hca['status']}")
        for name, node in self.nodes.items():
            self.require(node["status"] not in ("bad", "suspect")
                         or any(port["node"] == name for port in ports),
                         f"{name} should not be {node['status']}")

    def expect_convicted(self, port, kind):
        """Each port that jobs use on that cable is named, and its node is bad."""
        named = [each for fault in self.faults if fault["kind"] == kind
                 for each in self.named_by(fault)]
        for each in self.hit(port):
            self.require(each in named or not each["used"],
                         f"a {kind} fault should name {place(each)}")
        self.require(self.nodes[port["node"]]["status"] == "bad", f"{port['node']} should be bad")

    def expect_ambiguous(self, port):
        """Both ends of each such port's rail are named, and neither is convicted."""
        self.require(all(fault["kind"] == "ambiguous" for fault in self.faults),
                     "two nodes cannot tell the ends apart, so each fault should be ambiguous")
        for each in self.hit(port):
            ends = [each, *self.met([each])]
            self.require(not each["used"] or any(
                {fault["node"], fault["peer"]} == {end["node"] for end in ends}
                and any(named in ends for named in self.named_by(fault)) for fault in self.faults),
                f"an ambiguous fault should name {place(each)} and its partner")

    def expect_named_exactly(self, *planted):
        """Each of `planted` is a port, and the kind of fault that it has."""
        self.expect_status(1)
        allowed = []
        for port, kind in planted:
            port = self.port(*place(port))
            allowed += self.hit(port)
            nodes = {other["node"] for other in self.used if other["network"] == port["network"]}
            if len(nodes) > 2:
                self.expect_convicted(port, kind)
            else:
                self.expect_ambiguous(port)
                allowed += self.met(self.hit(port))
        self.expect_blamed_only(allowed)
        unproved = sorted({place(port) for port in self.used if port not in allowed}
                          - self.tested("pass"))
        self.require(not unproved, f"these sound ports have no passing transfer: {unproved}")


class Campaign(Report):
    """Runs one on the twin as it is now."""

    def __init__(self, twin, *options):
        super().__init__(twin.ports(), *twin.campaign(*options), twin.host_limit)


def text_of(finding):
    return " ".join([finding["message"], *finding["evidence"], finding["advice"]])
