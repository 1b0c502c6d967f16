"""
The real IP network. Each interface is a veth whose other end is on the hub, in the bridge of its
segment. The hub routes between the segments of one fabric, by a table for each fabric.
"""
import subprocess
from pathlib import Path

from . import kernel
from .error import TwinError
from .fabric import HUB
from .parts import Address, Fleet, Interface, Node
from .sysfs import groups_of

HUB_MAC = "02:00:00:00:00:fe"
HUB_MTU = 9216
FIRST_TABLE = 1000
SETTINGS = {"ipv4/conf/{}/arp_ignore": 1, "ipv4/conf/{}/arp_announce": 2,
            "ipv4/conf/{}/rp_filter": 0, "ipv6/conf/{}/accept_dad": 0,
            "ipv6/conf/{}/router_solicitations": 0}


def ip(commands: list[str], networks: list[int] | None = None) -> None:
    """`ip -batch` takes one family, so commands that start with "-6 " go into a second batch."""
    for options in (list[str](), ["-6"]):
        batch = [line.removeprefix("-6 ") for line in commands
                 if line.startswith("-6 ") == bool(options)]
        if not batch:
            continue
        done = subprocess.run(["ip", *options, "-batch", "-"], input="\n".join(batch), text=True,
                              capture_output=True, pass_fds=networks or [], timeout=120)
        if done.returncode:
            raise TwinError(f"ip: {done.stderr.strip()}")


def configure(forwarding: bool) -> None:
    settings = {key.format(scope): value for key, value in SETTINGS.items()
                for scope in ("all", "default")}
    settings |= {"ipv4/ip_forward": int(forwarding), "ipv6/conf/all/forwarding": int(forwarding)}
    # With a table of its own, a node's /proc/net/tcp need not walk that of the whole machine.
    settings["ipv4/tcp_child_ehash_entries"] = 256
    for key, value in settings.items():
        path = Path("/proc/sys/net", key)
        if path.exists():
            path.write_text(str(value))
    Path("/proc/sys/net/ipv4/ping_group_range").write_text("0 65534")


def family(address: Address) -> str:
    return "-6 " if address.version == 6 else ""


def hub_end(node: Node, interface: Interface) -> str:
    return f"n{node.number}i{interface.index}"


def neighbour(address: Address, mac: str, interface: str) -> str:
    """The kernel's limit on learned neighbours is for all namespaces together; these are free."""
    return f"neighbour replace {address.ip} lladdr {mac} dev {interface} nud permanent"


def cabling(fleet: Fleet) -> set[str]:
    """The commands for the hub that a fault may change."""
    return {
        f"link set {hub_end(node, interface)} {'up' if interface.has_carrier() else 'down'} "
        + ("nomaster" if interface.segment is None or interface.physical.cuts_ip
           else f"master s{interface.segment}")
        for node in fleet.nodes for interface in node.interfaces}


def hub_commands(fleet: Fleet, networks: list[int]) -> list[str]:
    commands = ["link set lo up"]
    for number in range(len(fleet.segments)):
        commands += [f"link add s{number} address {HUB_MAC} type bridge mcast_snooping 0",
                     f"link set s{number} addrgenmode none", f"link set s{number} up"]
    for node, network in zip(fleet.nodes, networks):
        for interface in node.interfaces:
            end = hub_end(node, interface)
            commands += [f"link add {end} index {FIRST_TABLE * node.number + interface.index} "
                         f"mtu {max(HUB_MTU, interface.mtu)} type veth peer name {interface.name} "
                         f"index {interface.index} address {groups_of(2, interface.mac, 48)} "
                         f"mtu {interface.mtu} netns /proc/self/fd/{network}",
                         f"link set {end} addrgenmode none"]
    commands += sorted(cabling(fleet))
    commands.append(f"address add {HUB} dev s0")
    for number, segment in enumerate(fleet.segments):
        gateway, table = segment.gateway, FIRST_TABLE + segment.fabric
        if gateway:
            commands += [f"address add {gateway} dev s{number} noprefixroute",
                         f"route append {gateway.network} dev s{number} table {table}",
                         f"{family(gateway)}rule add iif s{number} table {table}"]
        if gateway or number == 0:
            commands += [neighbour(own, groups_of(2, interface.mac, 48), f"s{number}")
                         for _, interface in segment.interfaces for own in interface.addresses[:1]]
    return commands


def route_commands(node: Node, interface: Interface) -> list[str]:
    """Where several ports reach one address, each source address has a table of its own."""
    own, name, gateway = interface.addresses[0], interface.name, interface.gateway
    if interface.default_route:
        return [f"route add default via {HUB.ip} dev {name}"]
    assert interface.port
    routes = [f"{address.network} dev {name}" for address in interface.addresses]
    commands = []
    if gateway and interface.port.routed:
        whole = own.network.supernet(new_prefix=16 if own.version == 4 else 32)
        routes.append(f"{whole} via {gateway.ip} dev {name}")
        commands.append(f"route add {routes[-1]} metric {FIRST_TABLE + interface.index}")
    if node.kind["networks"][interface.port.network]["addresses"] != "per-rail":
        table = FIRST_TABLE + interface.index
        commands += [f"route add {route} table {table}" for route in routes]
        commands += [f"{family(own)}rule add from {address.ip} table {table}"
                     for address in interface.addresses]
    return commands


def address_commands(fleet: Fleet, node: Node, interface: Interface) -> list[str]:
    name, port = interface.name, interface.port
    if interface.segment is None or not interface.addresses:
        return []
    commands = [f"address add {address} dev {name}" for address in
                interface.addresses[::-1 if port and port.reverse_addresses else 1]]
    commands += route_commands(node, interface)
    if interface.gateway:
        commands.append(neighbour(interface.gateway, HUB_MAC, name))
    for other_node, other in fleet.segments[interface.segment].interfaces:
        other_rail = port and other.port and other.port.rail != port.rail
        if other_node is not node and not other_rail:
            commands += [neighbour(address, groups_of(2, other.mac, 48), name)
                         for address in other.addresses]
    return commands


def node_commands(fleet: Fleet, node: Node) -> list[str]:
    commands = ["link set lo up"]
    # The default route's interface comes first, and so answers for its subnet.
    for interface in sorted(node.interfaces, key=lambda interface: not interface.default_route):
        if interface.master:
            commands.append(f"link set {interface.name} addrgenmode none")
        commands.append(f"link set {interface.name} up")
        commands += address_commands(fleet, node, interface)
    return commands


def change_addresses(old: Fleet, new: Fleet, networks: list[int]) -> None:
    """Takes away or gives back all of an interface's addresses, with their routes and rules."""
    for old_node, node, network in zip(old.nodes, new.nodes, networks):
        for before, after in zip(old_node.interfaces, node.interfaces):
            if before.addresses == after.addresses:
                continue
            undone = [line.replace(" add ", " del ", 1)
                      for line in address_commands(old, old_node, before)[::-1] if " add " in line]
            with kernel.in_network(network):
                ip(undone + address_commands(new, node, after))


def build(fleet: Fleet) -> list[int]:
    """Returns each node's network namespace."""
    networks = []
    configure(forwarding=True)
    for _ in fleet.nodes:
        with kernel.in_network(None):
            configure(forwarding=False)
            networks.append(kernel.own_network())
    ip(hub_commands(fleet, networks), networks)
    for node, network in zip(fleet.nodes, networks):
        with kernel.in_network(network):
            ip(node_commands(fleet, node))
    return networks
