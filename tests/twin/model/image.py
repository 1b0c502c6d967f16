"""What a node's root has that this machine's has not, and what it lacks."""
import functools
import glob
import os
import re
import subprocess
from pathlib import Path

from . import software, sysfs
from .error import TwinError
from .files import DeviceFile, Files, Link
from .parts import Fleet, Node
from .places import NODE_FOLDER, SHARED_FOLDER
from .shared import counter

USER_ID = 1000
PROGRAM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin")
# These would talk to a kernel or a card that is not there.
HIDDEN_PROGRAMS = re.compile(
    r"mst.*|mlx.*|flint|ofed_info|ib[a-z]*(_.*)?|smpquery|saquery|perfquery|sminfo|rping|ucmatose|"
    r"ucx_.*|rdma|nvidia-smi|lldpcli|lldptool|wpa_cli|sudo")
DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9),
           "tty": (5, 0)}
NVIDIA_SMI = """#!/bin/sh
# The twin's stand-in, for --format=csv,noheader,nounits.
case $1 in
--query-compute-apps=pid) printf '{pids}' ;;
--query-gpu=memory.used) printf '{memory}' ;;
*) echo "the twin's nvidia-smi cannot answer $*" >&2; exit 2 ;;
esac
"""


@functools.cache
def hidden_programs() -> Files:
    return {path: None for folder in PROGRAM_FOLDERS for path in glob.glob(f"{folder}/*")
            if HIDDEN_PROGRAMS.fullmatch(os.path.basename(path))}


@functools.cache
def verbs_library() -> str:
    known = subprocess.run(["ldconfig", "-p"], capture_output=True, text=True, check=True).stdout
    found = re.search(r"libibverbs\.so\.1 .*=> (.*)", known)
    if not found:
        raise TwinError("libibverbs is not installed; run scripts/install-deps")
    return os.path.join(os.path.realpath(os.path.dirname(found[1])), "libibverbs.so.1")


def hosts(fleet: Fleet) -> str:
    return "127.0.0.1 localhost\n" + "".join(
        f"{interface.addresses[0].ip} {node.name()}\n" for node in fleet.nodes
        for interface in node.interfaces if interface.default_route)


def of_logins() -> Files:
    return {
        "/etc/passwd": "root:*:0:0::/root:/bin/bash\nsshd:*:100:65534::/run/sshd:/bin/false\n"
                       f"user:*:{USER_ID}:{USER_ID}::/tmp:/bin/bash\n"
                       "nobody:*:65534:65534::/:/bin/false\n",
        "/etc/group": f"root:*:0:\ntty:*:5:\nuser:*:{USER_ID}:\nnogroup:*:65534:\n",
        "/etc/shadow": None, "/etc/nologin": None, "/etc/ssh/sshrc": None, "/etc/bash.bashrc": None,
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n", "/run/sshd/.keep": "",
    }


def of_gpus(node: Node) -> Files:
    """A job's process is in another PID namespace, so its number names nothing on the node."""
    count = sum(function.driver == "nvidia" for function in node.functions)
    if not count:
        return {}
    return {"/dev/nvidiactl": DeviceFile(), "/usr/bin/nvidia-smi": NVIDIA_SMI.format(
        pids="4000000\\n" * count * node.gpu_job,
        memory=("70000\\n" if node.gpu_job else "0\\n") * count)}


def of_ethtool(node: Node) -> Files:
    return {
        f"{NODE_FOLDER}/ethtool/{interface.name}": "".join(
            f"{name} {counter(interface.entry, event)}\n"
            for name, event in sysfs.counters_of(interface.port, "ethtool").items())
        for interface in node.interfaces
        if interface.port and interface.physical.ethernet and not interface.members}


def of_node(fleet: Fleet, node: Node, real_iperf3: bool, kept_programs: list[str]) -> Files:
    files: Files = {path: None for path in hidden_programs()
                    if os.path.basename(path) not in kept_programs}
    files |= of_logins() | sysfs.of_node(fleet, node) | of_ethtool(node)
    files |= {f"/dev/{name}": DeviceFile(*numbers) for name, numbers in DEVICES.items()}
    files |= {f"/dev/infiniband/uverbs{device.uverbs}": DeviceFile()
              for device in node.devices if device.visible and device.has_file}
    files |= {"/dev/fd": Link("/proc/self/fd"), "/dev/ptmx": Link("pts/ptmx")}
    files |= {f"/dev/std{name}": Link(f"fd/{fd}") for fd, name in enumerate(("in", "out", "err"))}
    files |= {
        "/etc/hosts": hosts(fleet), "/etc/hostname": f"{node.name()}\n", "/etc/nccl.conf": None,
        "/etc/ld.so.preload": f"{SHARED_FOLDER}/libtwin_node.so\n",
        verbs_library(): Link(f"{SHARED_FOLDER}/libibverbs.so.1"),
        f"{NODE_FOLDER}/number": Link(str(node.number)),
    }
    if not real_iperf3:
        files["/usr/bin/iperf3"] = Link(f"{SHARED_FOLDER}/iperf3")
    files |= of_gpus(node) | software.of_node(node, os.path.dirname(verbs_library()))
    for path, content in node.files.items():
        if path == "libibverbs":
            path = verbs_library()
        elif "/" not in path:
            files |= {f"{folder}/{path}": None for folder in PROGRAM_FOLDERS
                      if f"{folder}/{path}" in files or Path(folder, path).exists()}
            path = f"/usr/bin/{path}"
        files[path] = content
    return files
