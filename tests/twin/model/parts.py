"""The parts of a modelled fleet."""
from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from .description import Table
from .error import TwinError

Address = ipaddress.IPv4Interface | ipaddress.IPv6Interface
PCIE_PAYLOAD_SHARE = 0.855  # of the coded rate: 215 Gb/s on 16 GT/s x16
PCIE_CODINGS = {2.5: 8 / 10, 5: 8 / 10, 8: 128 / 130, 16: 128 / 130, 32: 128 / 130, 64: 242 / 256}
INFINIBAND_DATA_GBPS: dict[float, float] = {10: 8, 20: 16, 40: 32, 56: 54.54}  # less line coding
INFINIBAND_OVERHEAD_BYTES = 30
ROCE_OVERHEAD_BYTES = 82  # with the preamble and the gap between frames


class Speed(NamedTuple):
    """Of a PCIe link."""
    gts: float
    lanes: int

    @staticmethod
    def parse(text: str) -> Speed:
        found = re.fullmatch(r"(2\.5|5|8|16|32|64)x(1|2|4|8|16)", text)
        if not found:
            raise TwinError(f"{text!r} is not a PCIe speed such as 16x8 (GT/s by lanes)")
        return Speed(float(found[1]), int(found[2]))

    def limited_to(self, other: Speed) -> Speed:
        return Speed(min(self.gts, other.gts), min(self.lanes, other.lanes))


@dataclass(eq=False)
class PcieLink:
    speed: Speed

    def payload_gbps(self) -> float:
        gts, lanes = self.speed
        return gts * lanes * PCIE_CODINGS[gts] * PCIE_PAYLOAD_SHARE


@dataclass(eq=False)
class Memory:
    """Of one socket."""
    gbps: float

    def payload_gbps(self) -> float:
        return self.gbps


@dataclass(eq=False)
class PhysicalPort:
    """A port with its cable, or the members of a LAG. Faults of the wire are planted here."""
    gbps: float  # of one member
    ethernet: bool
    members_up: list[bool] = field(default_factory=lambda: [True])
    mtu_bytes: int = 4096  # of RDMA
    down: bool = False
    cut: int = 0  # as enum cut
    cuts_ip: bool = False
    slowed_gbps: float = float("inf")
    job_gbps: float = 0
    corrupt_every: int = 0
    damage_every: int = 0
    mark_every: int = 0

    def line_gbps(self) -> float:
        return self.gbps * sum(self.members_up)

    def payload_gbps(self) -> float:
        data = self.line_gbps() if self.ethernet else INFINIBAND_DATA_GBPS.get(self.gbps, self.gbps)
        overhead = ROCE_OVERHEAD_BYTES if self.ethernet else INFINIBAND_OVERHEAD_BYTES
        whole = min(data * self.mtu_bytes / (self.mtu_bytes + overhead), self.slowed_gbps)
        return max(whole - self.job_gbps, whole / 2)


Limit = PcieLink | Memory | PhysicalPort


@dataclass(eq=False)
class Function:
    """A PCI function. A bridge's link is the one below it, but for a switch's upstream port."""
    address: str
    parent: Function | None
    vendor: int
    device: int
    class_code: int
    numa: int
    driver: str | None
    capable: Speed
    link: PcieLink | None  # None for a virtual function
    port_type: int = 0  # of the PCI Express capability
    vpd: bytes | None = None
    physical: Function | None = None
    virtual: list[Function] = field(default_factory=list)


@dataclass(eq=False)
class Interface:
    name: str
    mac: int
    function: Function | None
    physical: PhysicalPort
    port: Port | None = None
    mtu: int = 1500
    members: list[Interface] = field(default_factory=list)
    master: Interface | None = None
    index: int = 0  # the kernel's
    entry: int = 0  # in the shared file
    addresses: list[Address] = field(default_factory=list)  # the network's first one first
    gateway: Address | None = None
    segment: int | None = None
    default_route: bool = False
    cap_gbps: float = float("inf")

    def has_carrier(self) -> bool:
        if self.master and not self.physical.members_up[self.master.members.index(self)]:
            return False
        return self.port.state() == "active" if self.port else not self.physical.down


@dataclass(eq=False)
class Device:
    """An RDMA device."""
    name: str
    function: Function
    model: Table
    driver: Table
    guid: int
    system_guid: int
    uverbs: int
    visible: bool
    has_file: bool
    ports: list[Port] = field(default_factory=list)


@dataclass(eq=False)
class Port:
    """A port of an RDMA device."""
    device: Device
    number: int
    guid: int
    physical: PhysicalPort
    links: list[PcieLink]  # the card's own, and then its switch's uplink
    memory: Memory | None
    set_state: str
    network: str
    used: bool
    addressed: bool
    rail: int | None
    reported_gbps: float | None
    pkeys: list[int]
    gid_gap: int
    reverse_addresses: bool
    interface: Interface | None = None
    counts_cable: Port | None = None  # a virtual function cannot see the cable's errors
    fabric: int | None = None
    routed: bool = False
    segment: int | None = None
    lid: int = 0
    entry: int = 0  # in the shared file

    def label(self) -> str:
        return self.device.name + (f":{self.number}" if len(self.device.ports) > 1 else "")

    def state(self) -> str:
        return "down" if self.physical.down or not self.physical.line_gbps() else self.set_state

    def limits(self) -> list[Limit]:
        return [self.physical, *self.links]


@dataclass(eq=False)
class Node:
    number: int
    kind: Table
    functions: list[Function] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    interfaces: list[Interface] = field(default_factory=list)
    files: dict[str, str | None] = field(default_factory=dict)  # None takes one away
    gpu_job: bool = False

    def name(self) -> str:
        return f"node{self.number}"

    def ports(self) -> list[Port]:
        return [port for device in self.devices for port in device.ports]

    def loaded_gbps(self, port: Port) -> float:
        """The port's even share of its limits, when a job loads all of the node's ports."""
        def limits(of: Port) -> list[Limit]:
            return of.limits() + ([of.memory] if of.memory else [])

        others = [other for other in self.ports() if other.used and other is not port]
        return min(limit.payload_gbps() / (1 + sum(limit in limits(other) for other in others))
                   for limit in limits(port))


@dataclass(eq=False)
class Segment:
    """A broadcast domain. A router joins those of one fabric that have a gateway."""
    fabric: int
    gateway: Address | None = None
    interfaces: list[tuple[Node, Interface]] = field(default_factory=list)


@dataclass
class Counted:
    """What others have added to a counter: an amount, and so much for each second of the clock."""
    amount: float = 0
    per_s: float = 0


@dataclass(eq=False)
class Fleet:
    nodes: list[Node]
    segments: list[Segment] = field(default_factory=list)
    counted: dict[tuple[int, str], Counted] = field(default_factory=dict)  # by entry and event
