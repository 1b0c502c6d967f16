"""Builds one node from its machine type: cards, RDMA devices, ports and interfaces."""
from dataclasses import dataclass, field, replace
from typing import Any

from . import description, pci
from .description import Table, expand
from .error import TwinError
from .parts import Device, Function, Interface, Memory, Node, PhysicalPort, Port, Speed

ETHERNET_CLASS, INFINIBAND_CLASS = 0x020000, 0x020700
PLAIN_OUI = 0x020000  # locally administered
VFS_PER_FUNCTION = 16
ROCE_HEADER_BYTES = 96  # as in iboe_get_mtu


@dataclass
class Seat:
    """A PCI function that carries an RDMA device, with what its virtual functions inherit."""
    function: Function
    slot: pci.Slot
    model: Table
    driver: str
    system_guid: int
    physical_ports: list[PhysicalPort]
    virtual: bool
    members: list[Function] = field(default_factory=list)  # of a LAG
    multifunction: bool = False
    ports: list[Port] = field(default_factory=list)


def each(group: Table, key: str, index: int) -> Any:
    values = expand(group[key])
    return values[index % len(values)]


def counted(group: Table, key: str, count: int, name: str) -> list[str]:
    values = expand(group[key] or [])
    if len(values) != count:
        raise TwinError(f"cards.{name} needs {count} {key}, and has {len(values)}")
    return values


def eui64(mac: int) -> int:
    return (mac >> 24 << 40 | 0xfffe << 24 | mac & 0xffffff) ^ 2 << 56


def guid_of(mac: int) -> int:
    """As NVIDIA's cards have it."""
    return mac >> 24 << 40 | 0x0300 << 24 | mac & 0xffffff


def vital_product_data(model: Table, serial: str, vendor_field: str | None) -> bytes:
    """As in the PCI specification: a name, read-only fields with a checksum, and an end tag."""
    def resource(tag: int, content: bytes) -> bytes:
        return bytes([tag]) + len(content).to_bytes(2, "little") + content

    fields = {"PN": model["part_number"], "SN": serial, "VA": vendor_field}
    text = b"".join(key.encode() + bytes([len(value)]) + value.encode()
                    for key, value in fields.items() if value)
    data = (resource(0x82, model["title"].encode()) + resource(0x90, text + b"RV\x01\x00"))[:-1]
    return data + bytes([-sum(data) % 256, 0x78])


class Builder:
    def __init__(self, node: Node):
        self.node = node
        self.tree = pci.Tree(node)
        self.switches: dict[str, list[pci.Switch]] = {}
        self.seats: dict[str, list[Seat]] = {}
        self.macs_made = 0
        gbps = node.kind["memory_gbps"]
        self.memories = [Memory(gbps) if gbps else None for _ in range(node.kind["sockets"])]

    def mac(self, oui: int) -> int:
        self.macs_made += 1
        return oui << 24 | self.node.number << 16 | self.macs_made

    def switch_of(self, name: str, group: Table, index: int, numa: int) -> pci.Switch | None:
        if group["behind"]:
            other, _, number = each(group, "behind", index).partition(":")
            if not number.isdigit() or int(number) >= len(self.switches.get(other, [])):
                raise TwinError(f"cards.{name}: there is no switch {other}:{number}")
            return self.switches[other][int(number)]
        if not group["uplink"]:
            return None
        switches = self.switches.setdefault(name, [])
        if index % group["per_switch"] == 0:
            slots = group["pcie"] or description.part("cards", group["model"])["pcie"]
            uplink, near = Speed.parse(group["uplink"]), each(group, "pci", index)
            switches.append(self.tree.switch(near, uplink, Speed.parse(slots), numa))
        return switches[-1]

    def slots(self, name: str, group: Table, card: Speed) -> list[pci.Slot]:
        addresses, gpu_addresses = expand(group["pci"]), iter(expand(group["gpu_pci"]))
        slots = []
        for index, address in enumerate(addresses):
            numa = index * self.node.kind["sockets"] // len(addresses)
            numa = numa if group["numa"] is None else each(group, "numa", index)
            switch = self.switch_of(name, group, index, numa)
            capable = Speed.parse(group["pcie"]) if group["pcie"] else card
            slots.append(self.tree.slot(address, switch, capable, card, numa))
            if not switch or index % group["per_switch"] == 0:
                for _ in range(group["gpus"]):
                    self.tree.gpu(next(gpu_addresses, None), address, switch, numa)
        return slots

    def cards(self, name: str, group: Table) -> list[Seat]:
        model = description.part("cards", group["model"])
        speed, driver = Speed.parse(model["pcie"]), group["driver"] or model["driver"]
        module = None if driver == "none" else description.part("drivers", driver)["module"]
        virtual = self.tree.guest if group["virtual"] is None else group["virtual"]
        seats: list[Seat] = []
        for index, slot in enumerate(self.slots(name, group, speed)):
            second_half = group["socket_direct"] and index % 2 == 1
            if not second_half:
                first, system_guid = len(seats), guid_of(self.mac(model["oui"]))
            for number in range(group["functions"]):
                in_lag = group["lag"] and number > 0
                at = (len(seats) - in_lag) * group["ports"]
                physical = [PhysicalPort(each(group, "gbps", port),
                                         each(group, "link", port) == "ethernet")
                            for port in range(at, at + group["ports"])]
                function = self.tree.add(Function(
                    pci.join(*pci.split(each(group, "pci", index)), number), slot.bridge,
                    model["vendor"], virtual and model["vf_device"] or model["device"],
                    ETHERNET_CLASS if physical[0].ethernet else INFINIBAND_CLASS, slot.numa, module,
                    speed, None if virtual else slot.links[0]))
                if not virtual:
                    function.vpd = vital_product_data(model, f"TW{system_guid & 0xffffff:010d}",
                                                      each(group, "vpd", at))
                if not in_lag:
                    physical = seats[first + number].physical_ports if second_half else physical
                    seats.append(Seat(function, slot, model, driver, system_guid, physical, virtual,
                                      multifunction=group["functions"] > 1))
                if group["lag"]:
                    seats[-1].members.append(function)
                    seats[-1].physical_ports[0].members_up = [True] * (number + 1)
        return seats

    def virtual_functions(self, name: str, group: Table) -> list[Seat]:
        if group["vf_of"] not in self.seats:
            raise TwinError(f"cards.{name}: there is no group {group['vf_of']}")
        seats = []
        for index, seat in enumerate(self.seats[group["vf_of"]]):
            owner, vf = seat.function, each(group, "vf", index)
            number = 2 + int(owner.address[-1]) * VFS_PER_FUNCTION + vf
            number += 6 if self.node.kind["cards"][group["vf_of"]]["functions"] > 2 else 0
            function = self.tree.add(replace(
                owner, address=pci.join(*pci.split(owner.address[:-2]), number), link=None,
                device=seat.model["vf_device"] or owner.device, vpd=None, physical=owner,
                virtual=[]))
            owner.virtual.append(function)
            seats.append(replace(seat, function=function, driver=group["driver"] or seat.driver,
                                 virtual=True, members=[]))
        return seats

    def interface_name(self, seat: Seat, function: Function, port: Port) -> str:
        """As systemd names it."""
        owner = function.physical or function
        (domain, bus, device), number = pci.split(owner.address[:-2]), owner.address[-1]
        name = ("en" if port.physical.ethernet else "ib") + (f"P{domain}" if domain else "")
        name += f"p{bus}s{device}" + (f"f{number}" if seat.multifunction else "")
        name += f"d{port.number - 1}" if port.number > 1 else ""
        if function.physical:
            name += f"v{owner.virtual.index(function)}"
        elif port.physical.ethernet and not seat.virtual:
            name += f"np{number}"
        return name if len(name) < 16 else f"eth{self.macs_made + len(self.node.interfaces)}"

    def add_interface(self, seat: Seat, port: Port, mac: int, name: str | None) -> None:
        network = self.node.kind["networks"][port.network]
        mtu = network["mtu"] or (9000 if port.physical.ethernet else 2044)
        bonds = sum(bool(interface.members) for interface in self.node.interfaces)
        name = name or (f"bond{bonds}" if seat.members
                        else self.interface_name(seat, seat.function, port))
        own = Interface(name, mac, None if seat.members else seat.function, port.physical, port,
                        mtu)
        own.members = [Interface(self.interface_name(seat, function, port), mac, function,
                                 port.physical, port, mtu, master=own) for function in seat.members]
        port.interface = own
        self.node.interfaces += [*own.members, own]
        if port.physical.ethernet:
            port.physical.mtu_bytes = min(4096, 1 << (mtu - ROCE_HEADER_BYTES).bit_length() - 1)

    def add_port(self, name: str, group: Table, seat: Seat, device: Device, index: int) -> int:
        """Returns its MAC address."""
        number, mac = len(device.ports), self.mac(seat.model["oui"])
        physical, network = seat.physical_ports[number], each(group, "network", index) or name
        self.node.kind["networks"].setdefault(network, description.NETWORK)
        port = Port(device, number + 1, eui64(mac) if physical.ethernet else guid_of(mac), physical,
                    seat.slot.links, self.memories[seat.slot.numa % len(self.memories)],
                    each(group, "state", index), network, each(group, "used", index),
                    each(group, "addressed", index), each(group, "rails", index),
                    each(group, "reported_gbps", index), group["pkeys"], group["gid_gap"],
                    group["reverse_addresses"])
        device.ports.append(port)
        device.guid = device.guid or guid_of(mac)
        if "vf_of" in group:
            port.counts_cable = seat.ports[number].counts_cable if seat.ports else None
        else:
            port.counts_cable = None if seat.virtual else port
            seat.ports.append(port)
        return mac

    def add_devices(self, name: str, group: Table, seats: list[Seat]) -> None:
        port_count = sum(len(seat.physical_ports) for seat in seats)
        interfaces = group["interfaces"] and counted(group, "interfaces", port_count, name)
        index = 0
        for seat, device_name in zip(seats, counted(group, "names", len(seats), name)):
            device = Device(device_name, seat.function, seat.model,
                            description.part("drivers", seat.driver), 0, seat.system_guid,
                            len(self.node.devices), each(group, "visible", index),
                            each(group, "device_file", index))
            self.node.devices.append(device)
            for _ in seat.physical_ports:
                mac = self.add_port(name, group, seat, device, index)
                if interfaces is not False and device.visible and each(group, "interface_visible",
                                                                       index):
                    self.add_interface(seat, device.ports[-1], mac,
                                       interfaces[index] if interfaces else None)
                index += 1

    def add_front(self) -> None:
        front = self.node.kind["front"]
        physical = PhysicalPort(front["gbps"], True, [True] * front["members"])
        own = Interface(front["interface"], self.mac(PLAIN_OUI), None, physical,
                        mtu=self.node.kind["networks"]["front"]["mtu"] or 1500)
        if front["members"] > 1:
            own.members = [Interface(f"eno{number + 1}", own.mac, None, physical, mtu=own.mtu,
                                     master=own) for number in range(front["members"])]
        self.node.interfaces[:0] = [*own.members, own]
        own.default_route = True

    def build(self) -> None:
        node = self.node
        groups = sorted(node.kind["cards"].items(),
                        key=lambda item: ("vf_of" in item[1], bool(item[1].get("behind"))))
        for name, group in groups:
            seats = (self.virtual_functions if "vf_of" in group else self.cards)(name, group)
            self.seats[name] = seats
            if seats[0].driver != "none":
                self.add_devices(name, group, seats)
        fronts = [port.interface for port in node.ports() if port.network == "front"
                  and port.interface and port.addressed and port.state() == "active"]
        if fronts:
            fronts[0].default_route = True
        else:
            self.add_front()
        for index, interface in enumerate(node.interfaces):
            interface.index = index + 2
            if interface.default_route and node.kind["front"]["cap_gbps"]:
                interface.cap_gbps = node.kind["front"]["cap_gbps"]


def build_node(kind: Table, number: int) -> Node:
    node = Node(number, description.of_node(kind, number))
    Builder(node).build()
    node.files = dict(node.kind["files"])
    for names in ([device.name for device in node.devices if device.visible],
                  [interface.name for interface in node.interfaces]):
        for name in names:
            if names.count(name) > 1:
                raise TwinError(f"{node.name()} has the name {name} twice")
    return node
