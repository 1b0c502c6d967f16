"""What a machine type's `software` installs on a node."""
import os
from collections.abc import Callable

from . import files, mft, rates
from .error import TwinError
from .files import Files, Link, Special
from .parts import Device, Node
from .places import NODE_FOLDER, SHARED_FOLDER

PROGRAMS = ("rping", "ucmatose", "ucx_perftest")
STAND_INS = (*PROGRAMS, "libcuda.so.1")
OFED_INFO = "#!/bin/sh\necho MLNX_OFED_LINUX-24.10-1.1.4.0:\n"
MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}


def real(path: str, package: str) -> Files:
    content = files.of_this_machine(path)
    if content is None:
        raise TwinError(f"{path} is missing; install {package}")
    return {path: content}


def device_info(device: Device) -> str:
    """The lines of ibv_devinfo that the model knows."""
    text = (f"hca_id:\t{device.name}\n\ttransport:\t\t\tInfiniBand (0)\n"
            f"\tfw_ver:\t\t\t\t{device.model['firmware']}\n")
    for port in device.ports:
        (code, state), mtu_bytes = rates.STATES[port.state()], port.physical.mtu_bytes
        text += (f"\t\tport:\t{port.number}\n\t\t\tstate:\t\t\tPORT_{state} ({code})\n"
                 f"\t\t\tactive_mtu:\t\t{mtu_bytes} ({MTU_CODES[mtu_bytes]})\n")
    return text


def ofed(node: Node, _: str) -> Files:
    infos = {f"-d {device.name}": device_info(device) for device in node.devices
             if device.visible and device.has_file}
    stand_ins: Files = {f"/usr/bin/{name}": Link(f"{SHARED_FOLDER}/{name}") for name in PROGRAMS}
    return stand_ins | mft.of_node(node) | real("/usr/sbin/ibstatus", "infiniband-diags") | {
        "/usr/bin/ibv_devinfo": f"#!/bin/sh\ncase $* in\n{mft.cases(infos)}"
                                "*) echo \"IB device '$2' wasn't found\" >&2; exit 255 ;;\nesac\n",
        "/usr/bin/ofed_info": OFED_INFO, f"{NODE_FOLDER}/rdma-cm": ""}


def cuda(_: Node, libraries: str) -> Files:
    return {os.path.join(libraries, "libcuda.so.1"): Link(f"{SHARED_FOLDER}/libcuda.so.1")}


def sudo(_: Node, __: str) -> Files:
    return real("/usr/bin/sudo", "sudo") | {
        "/etc/sudoers": Special(b"user ALL=(ALL) NOPASSWD: ALL\n", 0o440),
        "/etc/pam.d/sudo": "".join(f"{stage} required pam_permit.so\n"
                                   for stage in ("auth", "account", "session")),
        "/etc/pam.d/other": None}


PACKAGES: dict[str, Callable[[Node, str], Files]] = {"ofed": ofed, "cuda": cuda, "sudo": sudo}


def of_node(node: Node, libraries: str) -> Files:
    """`libraries` is a folder that the dynamic linker searches."""
    installed: Files = {}
    for name in node.kind["software"]:
        if name not in PACKAGES:
            raise TwinError(f"software must be a list of {', '.join(PACKAGES)}")
        installed |= PACKAGES[name](node, libraries)
    return installed
