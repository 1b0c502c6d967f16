"""A node's PCI tree: the bridges above its cards, and the GPUs beside them."""
import re
from dataclasses import dataclass

from . import description
from .description import Table, expand
from .error import TwinError
from .parts import Function, Node, PcieLink, Speed

BRIDGE = 0x060400
ROOT_PORT, UPSTREAM_PORT, DOWNSTREAM_PORT = 4, 5, 6
ROOT_PORT_ID = 0x8086, 0x352a  # Sapphire Rapids
SWITCH_ID = 0x1000, 0xc030  # PEX890xx


def split(address: str) -> tuple[int, int, int]:
    """The domain, bus and device of an address, which may have a function."""
    found = re.fullmatch(r"([0-9a-f]{4}):([0-9a-f]{2}):([01][0-9a-f])(\.0)?", address)
    if not found:
        raise TwinError(f"{address!r} is not a card's PCI address such as 0000:1a:00")
    return int(found[1], 16), int(found[2], 16), int(found[3], 16)


def join(domain: int, bus: int, device: int, function: int = 0) -> str:
    return f"{domain:04x}:{bus:02x}:{device + function // 8:02x}.{function % 8}"


@dataclass
class Switch:
    uplink: PcieLink
    numa: int
    upstream: Function | None = None  # None in a guest
    bus: tuple[int, int] = (0, 0)  # of its downstream ports, with the domain
    slots: int = 0


@dataclass
class Slot:
    bridge: Function | None
    links: list[PcieLink]
    numa: int


class Tree:
    def __init__(self, node: Node):
        self.node = node
        self.guest = node.kind["platform"] == "guest"
        self.taken = {split(address)[:2] for group in node.kind["cards"].values()
                      for address in expand([group.get("pci", []), group.get("gpu_pci", [])])}

    def add(self, function: Function) -> Function:
        if any(other.address == function.address for other in self.node.functions):
            raise TwinError(f"two PCI functions are at {function.address}")
        self.node.functions.append(function)
        return function

    def free_bus(self, near: str) -> tuple[int, int]:
        domain, start, _ = split(near)
        for step in range(1, 257):
            bus = domain, (start - step) % 256
            if bus not in self.taken:
                self.taken.add(bus)
                return bus
        raise TwinError(f"no PCI bus is free near {near}")

    def bridge(self, address: str, parent: Function | None, port_type: int, capable: Speed,
               link: PcieLink, numa: int) -> Function:
        vendor, device = ROOT_PORT_ID if port_type == ROOT_PORT else SWITCH_ID
        return self.add(Function(address, parent, vendor, device, BRIDGE, numa, "pcieport", capable,
                                 link, port_type))

    def switch(self, near: str, uplink: Speed, slots: Speed, numa: int) -> Switch:
        switch = Switch(PcieLink(uplink), numa)
        if not self.guest:
            switch.bus, upper, top = (self.free_bus(near) for _ in range(3))
            root = self.bridge(join(*top, 1), None, ROOT_PORT, uplink, switch.uplink, numa)
            switch.upstream = self.bridge(join(*upper, 0), root, UPSTREAM_PORT,
                                          Speed(max(uplink.gts, slots.gts), uplink.lanes),
                                          switch.uplink, numa)
        return switch

    def slot(self, address: str, switch: Switch | None, capable: Speed, card: Speed,
             numa: int) -> Slot:
        link = PcieLink(capable.limited_to(card))
        slot = Slot(None, [link, switch.uplink] if switch else [link],
                    switch.numa if switch else numa)
        if switch and switch.upstream:
            slot.bridge = self.bridge(join(*switch.bus, switch.slots), switch.upstream,
                                      DOWNSTREAM_PORT, capable, link, slot.numa)
            switch.slots += 1
        elif not self.guest:
            slot.bridge = self.bridge(join(*self.free_bus(address), 1), None, ROOT_PORT, capable,
                                      link, numa)
        return slot

    def gpu(self, address: str | None, near: str, switch: Switch | None, numa: int) -> None:
        if not self.node.kind["gpu"]:
            raise TwinError("a group has gpus, and the machine names no gpu")
        model: Table = description.part("gpus", self.node.kind["gpu"])
        speed = Speed.parse(model["pcie"])
        place = join(*split(address)) if address else join(*self.free_bus(near), 0)
        slot = self.slot(place, switch, speed, speed, numa)
        self.add(Function(place, slot.bridge, model["vendor"], model["device"], model["class"],
                          slot.numa, model["driver"], speed, slot.links[0]))
