"""Every machine type, in a small fleet and a larger one, with no option but the logins."""
import functools

from model import description

from .case import CASES, Case, cut, slow, start, used_port
from .report import Campaign

# Their faults are in the quick tests, as every type's healthy pair is.
QUICK_TYPES = ("hgx-h100-ib", "spectrum-x", "roce-lag", "socket-direct")


def healthy(kind, nodes):
    with start(kind, nodes) as twin:
        Campaign(twin).expect_healthy()


def dead(kind, nodes):
    with start(kind, nodes) as twin:
        planted = cut(twin, used_port(twin, "node2", 2))
        Campaign(twin).expect_named_exactly(planted)


def slowed(kind, nodes):
    with start(kind, nodes) as twin:
        planted = slow(twin, used_port(twin, "node1"))
        Campaign(twin).expect_named_exactly(planted)


def dead_and_slow(kind, nodes):
    with start(kind, nodes) as twin:
        planted = cut(twin, used_port(twin, "node2", 2)), slow(twin, used_port(twin, "node3"))
        Campaign(twin).expect_named_exactly(*planted)


def crippled(kind, nodes):
    with start(kind, nodes) as twin:
        twin.plant("slow", "all", "all", "40%")
        Campaign(twin).expect_status(1)


SMALL = {"healthy": healthy, "dead": dead, "slow": slowed, "crippled": crippled}
LARGE = {"healthy": healthy, "dead-and-slow": dead_and_slow, "crippled": crippled}

for name in description.names():
    machine = description.machine(name)
    for size, tests in zip(machine["sizes"], (SMALL, LARGE)):
        for word, function in tests.items():
            quick = name in QUICK_TYPES or (tests is SMALL and function is healthy)
            CASES.append(Case(f"{name}/{size}/{word}", functools.partial(function, name, size),
                              quick))
