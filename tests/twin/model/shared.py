"""Writes the fleet into the file that the stand-ins read. The structs mirror standin/model.h."""
import ctypes
import mmap
from ctypes import c_char, c_double, c_int64, c_uint8, c_uint64
from pathlib import Path

from . import fabric, rates
from .error import TwinError
from .parts import Fleet, Interface, Limit, Port

PORTS_MAX, LIMITS_MAX, PORT_LIMITS_MAX, TABLE_LENGTH, NONE = 4096, 16384, 4, 16, -1
FILE_BYTES = 64 << 20  # sparse, and more than struct model
SMALL_BUFFER_BYTES = 1 << 20
TCP_OVERHEAD_BYTES, TCP_HEADER_BYTES = 38, 52
EVENTS = [f"{name}{family}" for family in ("", "_ipv4", "_ipv6")
          for name in ("tx_bytes", "rx_bytes", "tx_packets", "rx_packets")] + [
    "tx_reads", "rx_reads", "tx_writes", "rx_writes", "ack_timeouts", "retries_exceeded",
    "sequence_errors", "out_of_sequence", "retransmits", "cable_errors", "link_downs", "ecn_marks",
    "cnps_sent", "cnps_handled", "loss_cnps", "cnps_handled_or_loss"]


class GidStruct(ctypes.Structure):
    _fields_ = [("raw", c_uint8 * 16), ("roce_version", c_int64), ("prefix_bits", c_int64),
                ("plane", c_int64)]


class PortStruct(ctypes.Structure):
    _fields_ = [
        ("device", c_char * 64), ("uverbs", c_char * 16), ("firmware", c_char * 32),
        *((name, c_int64) for name in (
            "node", "number", "ethernet", "state", "physical_state", "lid", "mtu_bytes", "width",
            "speed", "port_speed", "vendor", "part", "max_rd_atomic", "min_ack_timeout",
            "ack_timeout_factor", "latency_ns", "refresh_ns")),
        ("node_guid", c_uint64), ("system_guid", c_uint64),
        *((name, c_int64) for name in ("fabric", "segment", "routed", "cut", "cable")),
        ("limits", c_int64 * PORT_LIMITS_MAX),
        *((name, c_int64) for name in ("memory_limit", "corrupt_every", "damage_every",
                                       "mark_every")),
        ("tcp_gbps", c_double), ("addresses", c_uint8 * 16 * 2), ("pkeys", c_int64 * TABLE_LENGTH),
        ("gids", GidStruct * TABLE_LENGTH), ("planted", c_double * len(EVENTS)),
        ("planted_per_s", c_double * len(EVENTS))]


class FleetStruct(ctypes.Structure):
    _fields_ = [("size", c_int64), ("generation", c_int64), ("real_time", c_int64),
                ("region_bytes_max", c_int64), ("port_count", c_int64),
                ("limit_gbps", c_double * LIMITS_MAX), ("ports", PortStruct * PORTS_MAX)]


def counter(entry: int, event: str, fetched: bool = False) -> str:
    """What a counter's file holds: see standin/counters.h."""
    if not event:
        return "0"
    name, divisor = (event[:-5] + "bytes", 4) if event.endswith("_words") else (event, 1)
    if name not in EVENTS:
        raise TwinError(f"a driver counts the unknown event {event}")
    return f"@counter {entry:4} {EVENTS.index(name):2} {divisor} {fetched:d} @counted"


def cable_entry(port: Port) -> int:
    """A LAG's bad cable is that of its first member."""
    own = port.counts_cable
    if own and own.interface and own.interface.members:
        return own.interface.members[0].entry
    return own.entry if own else NONE


def describe_port(node: int, port: Port, limits: dict[Limit, int]) -> PortStruct:
    device, physical, rate = port.device, port.physical, rates.rate(port)
    true_speed = physical.line_gbps() * 10 if port.state() == "active" else 0
    out = PortStruct(
        device=device.name.encode() if device.visible else b"", uverbs=b"uverbs%d" % device.uverbs,
        firmware=device.model["firmware"].encode(), node=node, number=port.number,
        ethernet=physical.ethernet, state=rates.STATES[port.state()][0],
        physical_state=rates.physical_state(port)[0], lid=rates.lid(port),
        mtu_bytes=physical.mtu_bytes, width=rate.width, speed=rate.speed,
        port_speed=int(true_speed) if device.driver["port_speed"] else NONE,
        vendor=device.function.vendor, part=device.function.device,
        max_rd_atomic=device.driver["max_rd_atomic"],
        min_ack_timeout=device.driver["min_ack_timeout"],
        ack_timeout_factor=device.driver["ack_timeout_factor"],
        latency_ns=int(device.model["latency_us"] * 1000),
        refresh_ns=device.driver["refresh_ms"] * 1000000, node_guid=device.guid,
        system_guid=device.system_guid, fabric=NONE if port.fabric is None else port.fabric,
        segment=NONE if port.segment is None else port.segment, routed=port.routed,
        cut=physical.cut, cable=cable_entry(port),
        memory_limit=limits.setdefault(port.memory, len(limits)) if port.memory else NONE,
        corrupt_every=physical.corrupt_every, damage_every=physical.damage_every,
        mark_every=physical.mark_every)
    crossed = [limits.setdefault(limit, len(limits)) for limit in port.limits()]
    out.limits[:] = crossed + [NONE] * (PORT_LIMITS_MAX - len(crossed))
    out.pkeys[:len(port.pkeys)] = port.pkeys
    for index, gid in enumerate(fabric.gids(port)):
        if gid:
            out.gids[index] = GidStruct(tuple(gid.address.to_bytes(16, "big")), *gid[1:])
    return out


def tcp_gbps(interface: Interface) -> float:
    """A bond's default hash puts all that two hosts exchange on one member."""
    physical, port = interface.physical, interface.port
    share = (interface.mtu - TCP_HEADER_BYTES) / (interface.mtu + TCP_OVERHEAD_BYTES)
    limits = [limit.payload_gbps() for limit in port.limits()] if port else []
    return min(physical.gbps * share, physical.slowed_gbps, interface.cap_gbps, *limits)


class SharedFile:
    def __init__(self, path: Path, real_time: bool, small_buffers: bool):
        with path.open("w+b") as file:
            file.truncate(FILE_BYTES)
            self.fleet = FleetStruct.from_buffer(mmap.mmap(file.fileno(), FILE_BYTES))
        path.chmod(0o666)
        self.fleet.size = ctypes.sizeof(FleetStruct)
        self.fleet.real_time = real_time
        self.fleet.region_bytes_max = SMALL_BUFFER_BYTES if small_buffers else 0

    def write(self, fleet: Fleet) -> None:
        limits: dict[Limit, int] = {}
        entries = {port.entry: describe_port(node.number, port, limits)
                   for node in fleet.nodes for port in node.ports()}
        for node in fleet.nodes:
            for interface in node.interfaces:
                entry = entries.setdefault(interface.entry, PortStruct(node=node.number))
                entry.tcp_gbps = tcp_gbps(interface)
                for index, own in enumerate(interface.addresses):
                    entry.addresses[index][:] = fabric.as_gid(own).to_bytes(16, "big")
        for (index, event), counted in fleet.counted.items():
            entries[index].planted[EVENTS.index(event)] = counted.amount
            entries[index].planted_per_s[EVENTS.index(event)] = counted.per_s
        if len(entries) >= PORTS_MAX or len(limits) > LIMITS_MAX:
            raise TwinError(f"a twin has fewer than {PORTS_MAX} ports and interfaces")
        for index, entry in entries.items():
            self.fleet.ports[index] = entry
        # A limit of 0 is on a port that is down, which carries nothing anyway.
        self.fleet.limit_gbps[:len(limits)] = [limit.payload_gbps() or 1 for limit in limits]
        self.fleet.port_count = len(entries)
        self.fleet.generation += 1
