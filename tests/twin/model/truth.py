"""What is really so in a fleet, for tests to hold a report against."""
from typing import TypedDict

from .parts import Fleet


class PortTruth(TypedDict):
    node: str
    hca: str  # with ":PORT" where the device has several
    pci: str
    link: str
    gbps: float
    loaded_gbps: float  # of payload, when a job loads all of the node's ports
    state: str
    used: bool  # by a job
    network: str
    rail: int | None
    interface: str | None
    addresses: list[str]
    front: bool  # it has the default route
    same_cable: list[str]  # the node's HCAs that a fault of this one's cable hits, with itself


def ports(fleet: Fleet) -> list[PortTruth]:
    return [
        PortTruth(node=node.name(), hca=port.label(), pci=port.device.function.address,
                  link="ethernet" if port.physical.ethernet else "infiniband",
                  gbps=port.physical.line_gbps(), loaded_gbps=node.loaded_gbps(port),
                  state=port.state(), used=port.used, network=port.network, rail=port.rail,
                  interface=port.interface.name if port.interface else None,
                  addresses=list(map(str, port.interface.addresses)) if port.interface else [],
                  front=bool(port.interface and port.interface.default_route),
                  same_cable=[other.label() for other in node.ports()
                              if other.physical is port.physical and other.device.visible])
        for node in fleet.nodes for port in node.ports() if port.device.visible]
