"""The list of tests, and what most of them start with."""
from collections.abc import Callable
from typing import NamedTuple

from model import description
from model.twin import Twin


class Case(NamedTuple):
    name: str
    run: Callable[[], None]
    quick: bool


CASES: list[Case] = []


def test(quick=True):
    """Lists a function as MODULE/NAME."""
    def add(function):
        name = f"{function.__module__.rpartition('.')[2]}/{function.__name__}".replace("_", "-")
        CASES.append(Case(name, function, quick))
        return function
    return add


def start(kind, nodes, changes="", **options):
    """Small buffers cost a third of the time, but would fit into the cache of a slow memory."""
    options.setdefault("small_buffers", not description.machine(kind, changes)["memory_gbps"])
    return Twin.start(kind, nodes, changes, **options)


def used_port(twin, node, thirds=1):
    """One of the node's ports that a job would use, so many thirds of the way through them."""
    ports = [port for port in twin.ports() if port["node"] == node and port["used"]]
    return ports[len(ports) * thirds // 3]


def cut(twin, port):
    """The port that logins come in through loses only RDMA."""
    twin.plant("cut", *["--keep-ip"] * port["front"], port["node"], port["hca"])
    return port, "no-traffic"


def slow(twin, port):
    twin.plant("slow", port["node"], port["hca"], "40%")
    return port, "slow"
