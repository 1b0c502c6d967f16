"""A node's /sys, as the kernel's PCI, InfiniBand and network code lay it out."""
import struct

from . import fabric, pci, rates
from .description import Table
from .files import Files, Special, attributes, link
from .parts import Device, Fleet, Function, Interface, Node, Port
from .shared import TABLE_LENGTH, counter

CORES_PER_SOCKET = 56
ACS_CAPABILITY = 0x0d
AER_COUNTERS = {"correctable": ("RxErr", "BadTLP", "BadDLLP", "TOTAL_ERR_COR"),
                "nonfatal": ("DLP", "CmpltTO", "TOTAL_ERR_NONFATAL"),
                "fatal": ("DLP", "CmpltTO", "TOTAL_ERR_FATAL")}
STATISTICS = ("rx_bytes", "tx_bytes", "rx_packets", "tx_packets", "rx_errors", "tx_errors",
              "rx_dropped", "tx_dropped", "rx_crc_errors")


def groups_of(digits: int, value: int, bits: int) -> str:
    text = f"{value:0{bits // 4}x}"
    return ":".join(text[at:at + digits] for at in range(0, len(text), digits))


def folder_of(function: Function) -> str:
    above = folder_of(function.parent) if function.parent else \
        f"/sys/devices/pci{function.address[:7]}"
    return f"{above}/{function.address}"


def cores_of(socket: int) -> str:
    return f"{socket * CORES_PER_SOCKET}-{(socket + 1) * CORES_PER_SOCKET - 1}"


def bridge_config(function: Function) -> bytes:
    """With the PCI Express capability, and ACS turned off as GPUDirect wants it."""
    config = bytearray(4096)
    struct.pack_into("<HHHHI2xB", config, 0, function.vendor, function.device, 0x0547, 0x0010,
                     function.class_code << 8, 1)
    config[0x34] = 0x40
    struct.pack_into("<BBH", config, 0x40, 0x10, 0, function.port_type << 4 | 2)
    if function.port_type != pci.UPSTREAM_PORT:
        struct.pack_into("<HHHH", config, 0x100, ACS_CAPABILITY, 1, 0x001f, 0)
    return bytes(config)


def of_function(function: Function) -> Files:
    """A virtual function has the capabilities of its card's link, and no link status."""
    folder, now = folder_of(function), function.link.speed if function.link else None
    files = attributes(folder, {
        "vendor": f"0x{function.vendor:04x}", "device": f"0x{function.device:04x}",
        "class": f"0x{function.class_code:06x}", "numa_node": function.numa,
        "max_link_speed": f"{function.capable.gts:.1f} GT/s PCIe",
        "max_link_width": function.capable.lanes,
        "current_link_speed": f"{now.gts:.1f} GT/s PCIe" if now else "Unknown",
        "current_link_width": now.lanes if now else 0,
        "sriov_numvfs": len(function.virtual) or None})
    files |= link(f"/sys/bus/pci/devices/{function.address}", folder)
    files |= link(f"{folder}/subsystem", "/sys/bus/pci")
    if function.driver:
        driver = f"/sys/bus/pci/drivers/{function.driver}"
        files |= link(f"{folder}/driver", driver) | link(f"{driver}/{function.address}", folder)
    if function.class_code == pci.BRIDGE:
        files[f"{folder}/config"] = Special(bridge_config(function), 0o600)
    if function.vpd:
        files[f"{folder}/vpd"] = Special(function.vpd, 0o600)
        files |= {f"{folder}/aer_dev_{kind}": "".join(f"{name} 0\n" for name in names)
                  for kind, names in AER_COUNTERS.items()}
    if function.physical:
        files |= link(f"{folder}/physfn", folder_of(function.physical))
    for number, virtual in enumerate(function.virtual):
        files |= link(f"{folder}/virtfn{number}", folder_of(virtual))
    return files


def counters_of(port: Port, table: str) -> Table:
    driver = port.device.driver
    layer = driver["ethernet" if port.physical.ethernet else "infiniband"]
    return dict(driver[table] or {}) | dict(layer.get(table, {}))


def of_port(folder: str, port: Port) -> Files:
    """The kernel's tables are longer. It refuses to read the attributes of an empty GID."""
    ethernet, state = port.physical.ethernet, port.state()
    files = attributes(folder, {
        "state": "%d: %s" % rates.STATES[state],
        "phys_state": "%d: %s" % rates.physical_state(port),
        "link_layer": "Ethernet" if ethernet else "InfiniBand", "rate": rates.rate(port).text,
        "lid": hex(rates.lid(port)), "sm_lid": hex(not ethernet and state == "active"),
        "lid_mask_count": 0, "sm_sl": 0})
    gids = fabric.gids(port)
    empty = 0 if ethernet else fabric.LINK_LOCAL
    for index, gid in enumerate(gids + [None] * (min(port.device.driver["gids"], TABLE_LENGTH)
                                                 - len(gids))):
        files[f"{folder}/gids/{index}"] = groups_of(4, gid.address if gid else empty, 128) + "\n"
        if gid:
            files |= attributes(f"{folder}/gid_attrs", {
                f"types/{index}": "RoCE v2" if gid.roce_version == 2 else "IB/RoCE v1",
                f"ndevs/{index}": port.interface.name if ethernet and port.interface else None})
    pkeys = [0xffff] if ethernet else port.pkeys + [0] * (TABLE_LENGTH - len(port.pkeys))
    files |= {f"{folder}/pkeys/{index}": f"0x{pkey:04x}\n" for index, pkey in enumerate(pkeys)}
    refreshed = port.device.driver["refreshed"] or counters_of(port, "hw_counters")
    for table in ("counters", "hw_counters"):
        files |= {f"{folder}/{table}/{name}": counter(port.entry, event, name in refreshed) + "\n"
                  for name, event in counters_of(port, table).items()}
    if counters_of(port, "hw_counters"):
        files[f"{folder}/hw_counters/lifespan"] = "10\n"
    return files


def of_device(device: Device) -> Files:
    card, model = folder_of(device.function), device.model
    folder = f"{card}/infiniband/{device.name}"
    verbs = f"{card}/infiniband_verbs/uverbs{device.uverbs}"
    files = attributes(folder, {
        "node_type": "1: CA", "node_guid": groups_of(4, device.guid, 64),
        "sys_image_guid": groups_of(4, device.system_guid, 64), "node_desc": device.name,
        "fw_ver": model["firmware"], "board_id": model["board"] or None,
        "hca_type": model["hca_type"] or None})
    files |= attributes(verbs, {"ibdev": device.name, "abi_version": 1,
                                "dev": f"231:{192 + device.uverbs}"})
    files |= link(f"{folder}/device", card) | link(f"/sys/class/infiniband/{device.name}", folder)
    files |= link(f"{verbs}/device", card)
    files |= link(f"/sys/class/infiniband_verbs/uverbs{device.uverbs}", verbs)
    for port in device.ports:
        files |= of_port(f"{folder}/ports/{port.number}", port)
    return files


def interface_folder(interface: Interface) -> str:
    above = folder_of(interface.function) if interface.function else "/sys/devices/virtual"
    return f"{above}/net/{interface.name}"


def of_bond(bond: Interface) -> Files:
    folder = interface_folder(bond)
    files = attributes(f"{folder}/bonding", {
        "mode": "802.3ad 4", "xmit_hash_policy": "layer3+4 1" if bond.port else "layer2 0",
        "slaves": " ".join(member.name for member in bond.members),
        "mii_status": "up" if bond.has_carrier() else "down",
        "ad_num_ports": sum(bond.physical.members_up)})
    for member in bond.members:
        own = interface_folder(member)
        files |= link(f"{folder}/lower_{member.name}", own) | link(f"{own}/master", folder)
        files |= link(f"{own}/upper_{bond.name}", folder)
        files |= attributes(f"{own}/bonding_slave", {
            "mii_status": "up" if member.has_carrier() else "down",
            "state": "active" if member.has_carrier() else "backup"})
    return files


def of_interface(fleet: Fleet, interface: Interface) -> Files:
    folder, port, up = interface_folder(interface), interface.port, interface.has_carrier()
    physical = interface.physical
    address = groups_of(2, interface.mac, 48)
    if port and not physical.ethernet:
        address = groups_of(2, 0x1049 << 128 | fabric.LINK_LOCAL | port.guid, 160)
    gbps = physical.gbps if interface.master else physical.line_gbps()
    downs = fleet.counted.get((interface.entry, "link_downs"))
    devtype = "DEVTYPE=bond\n" if interface.members else ""
    files = attributes(folder, {
        "address": address, "addr_len": address.count(":") + 1,
        "type": 1 if physical.ethernet else 32,
        "ifindex": interface.index, "iflink": interface.index, "mtu": interface.mtu,
        "flags": "0x1403" if interface.members else "0x1803" if interface.master else "0x1003",
        "operstate": "up" if up else "down", "carrier": int(up),
        "speed": int(gbps * 1000) if up else -1, "duplex": "full" if up else "unknown",
        "carrier_down_count": 1 + int(downs.amount if downs else 0),
        "dev_port": port.number - 1 if port else 0,
        "uevent": f"{devtype}INTERFACE={interface.name}\nIFINDEX={interface.index}"})
    files |= link(f"/sys/class/net/{interface.name}", folder)
    if interface.function:
        files |= link(f"{folder}/device", folder_of(interface.function))
    statistics = dict.fromkeys(STATISTICS, "")
    if port and physical.ethernet:
        statistics |= counters_of(port, "statistics")
    elif not physical.ethernet:
        files |= attributes(folder, {"mode": "datagram", "pkey": "0xffff"})
    # A bond adds up its members' counters, and only the first member's ever move.
    entry = (interface.members[0] if interface.members else interface).entry
    files |= {f"{folder}/statistics/{name}": counter(entry, event) + "\n"
              for name, event in statistics.items()}
    return files | (of_bond(interface) if interface.members else {})


def of_machine(node: Node) -> Files:
    """Feature 0x9F of an x86 processor is "hypervisor"."""
    sockets = node.kind["sockets"]
    features = ",0000,0001,009F" if node.kind["platform"] == "guest" else ",0000,0001"
    cores = f"0-{sockets * CORES_PER_SOCKET - 1}"
    files = attributes("/sys/devices/system", {
        "cpu/online": cores, "cpu/possible": cores, "cpu/present": cores,
        "cpu/modalias": f"cpu:type:x86,ven0000fam0006mod008F:feature:{features}",
        "node/online": f"0-{sockets - 1}" if sockets > 1 else 0,
    } | {f"node/node{socket}/cpulist": cores_of(socket) for socket in range(sockets)})
    dmi = "/sys/devices/virtual/dmi/id"
    files |= attributes(dmi, {"product_name": node.kind["product"], "sys_vendor": "Model"})
    files[f"{dmi}/product_serial"] = Special(b"MODEL%04d\n" % node.number, 0o400)
    files |= link("/sys/class/dmi/id", dmi)
    loopback = "/sys/devices/virtual/net/lo"
    files |= link("/sys/class/net/lo", loopback) | attributes(loopback, {
        "address": groups_of(2, 0, 48), "addr_len": 6, "type": 772, "ifindex": 1, "iflink": 1,
        "mtu": 65536, "flags": "0x9", "operstate": "unknown", "carrier": 1})
    return files | {"/sys/class/infiniband_verbs/abi_version": "6\n"}


def of_node(fleet: Fleet, node: Node) -> Files:
    files = of_machine(node)
    for function in node.functions:
        files |= of_function(function)
    for device in node.devices:
        if device.visible:
            files |= of_device(device)
    for interface in node.interfaces:
        files |= of_interface(fleet, interface)
    return files
