"""Joins nodes into a fleet: which ports reach which, and their addresses, LIDs and GIDs."""
import ipaddress
from typing import Any, NamedTuple

from .description import Table
from .error import TwinError
from .hardware import build_node
from .parts import Address, Fleet, Interface, Node, Port, Segment

NODES_MAX = 100
SECOND_SUBNETS = 100  # is added to a network's number
ROUTER = 254
HUB = ipaddress.IPv4Interface("10.0.0.254/16")  # where railcheck runs
LINK_LOCAL = 0xfe80 << 112


class Gid(NamedTuple):
    address: int
    roce_version: int = 0
    prefix_bits: int = 64
    plane: int = 0


def address(family: str, network: int, subnet: int, host: int, ipv4_bits: int) -> Address:
    if family == "ipv4":
        return ipaddress.IPv4Interface(f"10.{network}.{subnet}.{host}/{ipv4_bits}")
    if ipv4_bits == 16:
        return ipaddress.IPv6Interface(f"fd00:{network}::{subnet}:{host:x}/64")
    bits = 127 if ipv4_bits == 31 else 64
    return ipaddress.IPv6Interface(f"fd00:{network}:0:{subnet}::{host:x}/{bits}")


def place(addresses: str, node: int, rail: int) -> tuple[int, int, int, int | None]:
    """A port's subnet, its host number, the prefix's length in IPv4, and its router's number."""
    return {
        "per-rail": (rail, node, 24, None),
        "per-node": (node, rail + 1, 24, ROUTER),
        "per-port": (rail, 2 * node + 1, 31, 2 * node),
    }.get(addresses, (rail, node, 16, None))


def as_gid(own: Address) -> int:
    return int(own.ip) | (0xffff << 32 if own.version == 4 else 0)


def gids(port: Port) -> list[Gid | None]:
    """The GID table, in the order in which the kernel fills it."""
    if not port.physical.ethernet:
        return [Gid(LINK_LOCAL | port.guid)]
    if not port.interface:
        return []
    versions = (1, 2) if port.device.driver["roce_v1"] else (2,)
    planes = list(enumerate(port.interface.addresses))[::-1 if port.reverse_addresses else 1]
    table: list[Gid | None] = [Gid(LINK_LOCAL | port.guid, version) for version in versions]
    table += [None] * port.gid_gap
    for plane, own in planes:
        bits = own.network.prefixlen + 128 - own.max_prefixlen
        table += [Gid(as_gid(own), version, bits, plane) for version in versions]
    return table


class Joiner:
    def __init__(self, fleet: Fleet):
        self.fleet = fleet
        self.networks = {"front": 0}
        self.fabrics: dict[tuple[Any, ...], int] = {}
        self.segments: dict[tuple[Any, ...], int] = {("front",): 0}
        self.lids: dict[int, int] = {}
        fleet.segments.append(Segment(0))

    def attach(self, node: Node, interface: Interface, segment: int) -> None:
        interface.segment = segment
        self.fleet.segments[segment].interfaces.append((node, interface))

    def join_front(self, node: Node, interface: Interface, rail: int) -> None:
        interface.addresses = [address("ipv4", 0, rail, node.number, 16)]
        interface.gateway = HUB

    def join(self, node: Node, port: Port, rail: int) -> None:
        network = node.kind["networks"][port.network]
        number = self.networks.setdefault(port.network, len(self.networks))
        key = port.network, port.physical.ethernet, rail if network["isolated"] else None
        port.fabric = self.fabrics.setdefault(key, len(self.fabrics) + 1)
        if not port.physical.ethernet:
            port.lid = self.lids[port.fabric] = self.lids.get(port.fabric, 1) + 1
        subnet, host, bits, router = place(network["addresses"], node.number, rail)
        port.routed = router is not None
        segment = (port.fabric, subnet if bits > 16 else None, router)
        port.segment = self.segments.setdefault(("front",) if number == 0 else segment,
                                                len(self.segments))
        if port.segment == len(self.fleet.segments):
            self.fleet.segments.append(Segment(port.fabric))
        interface = port.interface
        if not interface:
            return
        self.attach(node, interface, port.segment)
        if not port.addressed or network["addresses"] == "none" or port.state() != "active":
            return
        if number == 0:
            self.join_front(node, interface, rail)
            return
        planes = [number, number + SECOND_SUBNETS][:1 + network["second_address"]]
        interface.addresses = [address(network["family"], plane, subnet, host, bits)
                               for plane in planes]
        if router is not None:
            interface.gateway = address(network["family"], number, subnet, router, bits)
            self.fleet.segments[port.segment].gateway = interface.gateway

    def join_node(self, node: Node) -> None:
        def is_spare(port: Port) -> bool:
            return not port.addressed or port.state() != "active"

        rails: dict[str, int] = {}
        for port in sorted(node.ports(), key=is_spare):
            if port.network != "none":
                rails[port.network] = rails.get(port.network, -1) + 1
                port.rail = rails[port.network] if port.rail is None else port.rail
                self.join(node, port, port.rail)
        for interface in node.interfaces:
            if interface.default_route and not interface.port:
                self.attach(node, interface, 0)
                self.join_front(node, interface, 0)


def build_fleet(kind: Table, node_count: int) -> Fleet:
    if not 1 <= node_count <= NODES_MAX:
        raise TwinError(f"a twin has from 1 to {NODES_MAX} nodes")
    fleet = Fleet([build_node(kind, number + 1) for number in range(node_count)])
    joiner, entry = Joiner(fleet), 0
    for node in fleet.nodes:
        joiner.join_node(node)
        for port in node.ports():
            port.entry, entry = entry, entry + 1
        for interface in node.interfaces:
            if interface.port and not interface.master:
                interface.entry = interface.port.entry
            else:
                interface.entry, entry = entry, entry + 1
    return fleet
