"""The faults that can be planted. Each changes a freshly built fleet."""
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .error import TwinError
from .parts import Counted, Fleet, Node, Port, Speed
from .shared import EVENTS, TABLE_LENGTH, cable_entry

ALL = "all"
CUT_WARM, CUT_COLD = 1, 2
MARK_EVERY_BYTES = 1 << 20


@dataclass
class Fault:
    kind: str
    node: str
    hca: str | None
    values: list[str]
    flags: list[str]
    planted_s: float  # on the monotonic clock
    mended_s: float | None = None


@dataclass
class Site:
    """Where a fault is."""
    fleet: Fleet
    node: Node
    fault: Fault
    ports: list[Port] = field(default_factory=list)

    def count(self, entry: int, event: str, amount: float, per_s: float = 0) -> None:
        if entry >= 0:
            counted = self.fleet.counted.setdefault((entry, event), Counted())
            counted.amount += amount
            counted.per_s += per_s


def quantity(text: str, units: dict[str, float], example: str) -> float:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(\D*)", text)
    if not found or found[2] not in units or not float(found[1]):
        raise TwinError(f"{text!r} is not like {example}")
    return float(found[1]) * units[found[2]]


def gbps(site: Site, port: Port) -> float:
    """A share is of what the sound port gets when all are loaded."""
    units = {"kbit": 1e-6, "mbit": 1e-3, "gbit": 1, "%": site.node.loaded_gbps(port) / 100}
    return quantity(site.fault.values[0], units, "100gbit, 500mbit or 25%")


def size_bytes(site: Site) -> int:
    units: dict[str, float] = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
    return max(1, int(quantity(site.fault.values[0], units, "4096, 64K, 16M or 1G")))


def cut(site: Site) -> None:
    for port in site.ports:
        port.physical.cut = CUT_COLD if "cold" in site.fault.flags else CUT_WARM
        port.physical.cuts_ip = "keep-ip" not in site.fault.flags


def slow(site: Site) -> None:
    rates = {port: gbps(site, port) for port in site.ports}
    for port, rate in rates.items():
        sharers = sum(other.used and other.physical is port.physical for other in site.node.ports())
        is_share = site.fault.values[0].endswith("%")
        port.physical.slowed_gbps = rate * (max(sharers, 1) if is_share else 1)


def congest(site: Site) -> None:
    slow(site)
    for port in site.ports:
        port.physical.mark_every = MARK_EVERY_BYTES


def down(site: Site) -> None:
    for port in site.ports:
        port.physical.down = True


def count_down(site: Site) -> None:
    for port in site.ports:
        members = port.interface.members if port.interface else []
        for entry in (port.entry, *(member.entry for member in members)):
            site.count(entry, "link_downs", 1)


def member_down(site: Site) -> None:
    for port in site.ports:
        if len(port.physical.members_up) == 1:
            raise TwinError(f"{port.label()} is not a LAG")
        port.physical.members_up[-1] = False


def count_member_down(site: Site) -> None:
    for port in site.ports:
        if port.interface and port.interface.members:
            site.count(port.interface.members[-1].entry, "link_downs", 1)


def corrupt(site: Site) -> None:
    for port in site.ports:
        port.physical.corrupt_every = size_bytes(site)


def dirty(site: Site) -> None:
    for port in site.ports:
        port.physical.damage_every = size_bytes(site)


def pcie(site: Site) -> None:
    level = "uplink" in site.fault.flags
    for port in site.ports:
        if len(port.links) <= level:
            raise TwinError(f"{port.label()} is behind no switch")
        link = port.links[level]
        link.speed = link.speed.limited_to(Speed.parse(site.fault.values[0]))


def pkeys(site: Site) -> None:
    table = site.fault.values[0].split(",")
    if len(table) > TABLE_LENGTH or not all(re.fullmatch("0x[0-9a-f]{1,4}", key) for key in table):
        raise TwinError(f"{site.fault.values[0]!r} is not like 0x7fff,0x8001")
    for port in site.ports:
        port.pkeys = [int(key, 16) for key in table]


def no_address(site: Site) -> None:
    for port in site.ports:
        if not port.interface or port.interface.default_route:
            raise TwinError(f"{port.label()} has no interface, or the logins come through it")
        port.interface.addresses = []


def no_subnet_manager(site: Site) -> None:
    for port in site.node.ports():
        if not port.physical.ethernet and port.set_state == "active":
            port.set_state = "init"


def traffic(site: Site) -> None:
    for port, rate in [(port, gbps(site, port)) for port in site.ports]:
        port.physical.job_gbps += rate


def count_traffic(site: Site) -> None:
    start, end = site.fault.planted_s, site.fault.mended_s
    for port in site.ports:
        addresses = port.interface.addresses if port.interface else []
        for family in ["", *(f"_ipv{address.version}" for address in addresses[:1])]:
            for event in EVENTS[:4]:
                per_s = gbps(site, port) * 1e9 / 8
                per_s /= port.physical.mtu_bytes if event.endswith("packets") else 1
                site.count(port.entry, event + family, ((end or 0) - start) * per_s,
                           0 if end else per_s)


def count(site: Site) -> None:
    event, amount = site.fault.values
    if event not in EVENTS or not amount.isdigit():
        raise TwinError(f"count needs a whole number and one of {', '.join(EVENTS)}")
    for port in site.ports:
        site.count(cable_entry(port) if event == "cable_errors" else port.entry, event, int(amount))


def gpu_job(site: Site) -> None:
    if not any(function.driver == "nvidia" for function in site.node.functions):
        raise TwinError(f"{site.node.name()} has no NVIDIA GPU")
    site.node.gpu_job = True


def put_file(site: Site) -> None:
    path, *text = site.fault.values
    if not re.fullmatch(r"[\w.+-]+|(/[^/\0]+)+", path) or {".", ".."} & set(path.split("/")):
        raise TwinError(f"{path!r} is neither a program's name nor a whole path")
    site.node.files[path] = text[0] if text else None


class Kind(NamedTuple):
    arguments: str
    meaning: str
    plant: Callable[[Site], None] | None
    counts: Callable[[Site], None] | None = None  # what stays in the counters once it is mended
    flags: tuple[str, ...] = ()


KINDS = {
    "cut": Kind("HCA", "drop all packets, with the port still ACTIVE; with --cold its neighbours "
                "have also forgotten it, and with --keep-ip only RDMA is lost", cut,
                flags=("cold", "keep-ip")),
    "slow": Kind("HCA RATE", "limit the port, both ways", slow),
    "congest": Kind("HCA RATE", "the same, with ECN marks on what it receives", congest),
    "down": Kind("HCA", "take the port DOWN", down, count_down),
    "member-down": Kind("HCA", "take the last member of a LAG down", member_down,
                        count_member_down),
    "corrupt": Kind("HCA BYTES", "deliver one wrong byte in so many", corrupt),
    "dirty": Kind("HCA BYTES", "damage one frame in so many bytes, as a bad cable does", dirty),
    "pcie": Kind("HCA SPEED", "train the card's link down, or with --uplink its switch's", pcie,
                 flags=("uplink",)),
    "pkeys": Kind("HCA LIST", "set the partition table", pkeys),
    "no-address": Kind("HCA", "take away the port's addresses, and their GIDs", no_address),
    "no-sm": Kind("", "leave the InfiniBand ports in INIT, as with no subnet manager",
                  no_subnet_manager),
    "traffic": Kind("HCA RATE", "carry a job's traffic, both ways", traffic, count_traffic),
    "count": Kind("HCA EVENT N", "add to the counters of an event", None, count),
    "gpu-job": Kind("", "have nvidia-smi list a process on each GPU", gpu_job),
    "file": Kind("PATH TEXT", "write a file, or replace a program", put_file),
    "hide": Kind("PATH", "take away a file, a program or libibverbs", put_file),
}


def parse(words: list[str], now_s: float) -> Fault:
    """From the words of a command: the kind, its flags, a node, and its arguments."""
    if not words or words[0] not in KINDS:
        raise TwinError(f"the faults are {', '.join(KINDS)}")
    kind, rest, flags = KINDS[words[0]], words[1:], []
    while rest and rest[0].removeprefix("--") in kind.flags:
        flags.append(rest.pop(0).removeprefix("--"))
    if len(rest) != 1 + len(kind.arguments.split()):
        raise TwinError(f"usage: twin {usage(words[0])}")
    node = rest.pop(0)
    hca = rest.pop(0) if kind.arguments.startswith("HCA") else None
    return Fault(words[0], node, hca, rest, flags, now_s)


def usage(name: str) -> str:
    kind = KINDS[name]
    return " ".join([name, *(f"[--{flag}]" for flag in kind.flags), "NODE", kind.arguments]).strip()


def nodes_of(fleet: Fleet, name: str) -> list[Node]:
    nodes = [node for node in fleet.nodes if name in (ALL, node.name())]
    if not nodes:
        raise TwinError(f"there is no node {name!r}; they are node1 to node{len(fleet.nodes)}")
    return nodes


def ports_of(node: Node, hca: str) -> list[Port]:
    visible = [port for port in node.ports() if port.device.visible]
    ports = [port for port in visible
             if (port.used if hca == ALL else hca in (port.label(), port.device.name))]
    if not ports and hca != ALL:
        raise TwinError(f"{node.name()} has no {hca!r}; it has "
                        + ", ".join(port.label() for port in visible))
    return ports


def apply(fleet: Fleet, faults: list[Fault]) -> None:
    """Counts come first, so that a share of a rate is of the sound port's, whatever came later."""
    sites = [Site(fleet, node, fault, ports_of(node, fault.hca) if fault.hca else [])
             for fault in faults for node in nodes_of(fleet, fault.node)]
    for site in sites:
        counts = KINDS[site.fault.kind].counts
        if counts:
            counts(site)
    for site in sites:
        plant = KINDS[site.fault.kind].plant
        if plant and site.fault.mended_s is None:
            plant(site)
