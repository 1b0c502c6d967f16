"""Gives each node a root of its own, as an overlay on this machine's, and starts its sshd."""
import os
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

from . import files, image, kernel, software
from .error import TwinError
from .parts import Fleet, Node
from .places import HUB_FOLDER, INVENTORY, SHARED_FOLDER, SSH_CONFIG

STAND_INS = ("libtwin_node.so", "libibverbs.so.1", "iperf3", *software.STAND_INS)
LISTEN_LIMIT_S = 60
SSHD_CONFIG = f"""HostKey {SHARED_FOLDER}/host_key
AuthorizedKeysFile {SHARED_FOLDER}/authorized_keys
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
KexAlgorithms curve25519-sha256
MaxStartups 100
PrintMotd no
PrintLastLog no
LogLevel ERROR
"""


def make_key(path: str) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path],
                   check=True)
    return Path(f"{path}.pub").read_text()


def prepare_hub(fleet: Fleet, stand_ins: Path, owner: int) -> None:
    """`owner` is the user that railcheck and ssh run as."""
    if not all((stand_ins / name).exists() for name in STAND_INS):
        raise TwinError(f"the stand-ins are not in {stand_ins}; build them with "
                        "scripts/build -DRAILCHECK_TESTS=ON, or name the build in BUILD_DIR")
    kernel.mount("twin", "/run", "tmpfs", "mode=755")
    os.makedirs(SHARED_FOLDER, 0o755)
    os.mkdir(f"{SHARED_FOLDER}/events", 0o777)
    os.mkdir(HUB_FOLDER, 0o700)
    for name in STAND_INS:
        shutil.copyfile(stand_ins / name, f"{SHARED_FOLDER}/{name}")
        os.chmod(f"{SHARED_FOLDER}/{name}", 0o755)
    texts = {
        f"{SHARED_FOLDER}/authorized_keys": make_key(f"{HUB_FOLDER}/key"),
        f"{SHARED_FOLDER}/sshd_config": SSHD_CONFIG,
        f"{HUB_FOLDER}/known_hosts": "* " + make_key(f"{SHARED_FOLDER}/host_key"),
        f"{HUB_FOLDER}/hosts": image.hosts(fleet),
        INVENTORY: "".join(f"{node.name()}\n" for node in fleet.nodes),
        SSH_CONFIG: f"User {fleet.nodes[0].kind['login']}\nIdentityFile {HUB_FOLDER}/key\n"
                    f"IdentitiesOnly yes\nUserKnownHostsFile {HUB_FOLDER}/known_hosts\n"
                    "GlobalKnownHostsFile /dev/null\nBatchMode yes\n",
    }
    for path, text in texts.items():
        files.make(path, text)
    for path in (HUB_FOLDER, f"{HUB_FOLDER}/key", f"{HUB_FOLDER}/known_hosts"):
        os.chown(path, owner, -1)
    kernel.mount(f"{HUB_FOLDER}/hosts", "/etc/hosts")


def root_of(node: Node) -> str:
    return f"{HUB_FOLDER}/{node.name()}/root"


def mount_root(node: Node) -> None:
    root = root_of(node)
    for number, lower in enumerate(["/", *filter(os.path.ismount, ("/usr", "/var"))]):
        upper, work = (f"{HUB_FOLDER}/{node.name()}/{name}{number}" for name in ("upper", "work"))
        os.makedirs(upper, 0o755)
        os.mkdir(work, 0o700)
        kernel.mount("twin", root + lower, "overlay",
                     f"lowerdir={lower},upperdir={upper},workdir={work}")
    for folder, mode in (("sys", 755), ("dev", 755), ("run", 755), ("root", 700), ("home", 755),
                         ("tmp", 1777), ("dev/shm", 1777)):
        kernel.mount("twin", f"{root}/{folder}", "tmpfs", f"mode={mode}")
    kernel.mount("twin", f"{root}/dev/pts", "devpts", "newinstance,ptmxmode=666")
    kernel.mount("twin", f"{root}/proc", "proc")
    kernel.mount(SHARED_FOLDER, root + SHARED_FOLDER)
    boot_id = f"{HUB_FOLDER}/{node.name()}/boot_id"
    files.make(boot_id, f"{uuid.uuid4()}\n")
    kernel.mount(boot_id, f"{root}/proc/sys/kernel/random/boot_id")


def write_files(node: Node, changes: files.Files) -> None:
    """From inside the node's root, so that no link can lead to this machine's files."""
    def work() -> None:
        os.chroot(root_of(node))
        os.chdir("/")
        files.write(changes)

    kernel.in_child(work)


def start_sshd(node: Node, network: int) -> None:
    sshd = shutil.which("sshd") or ""
    if not sshd:
        raise TwinError("sshd is not installed; run scripts/install-deps")

    def work() -> None:
        kernel.call("setns", network, kernel.NEW_NETWORK)
        kernel.call("unshare", kernel.NEW_MOUNTS | kernel.NEW_HOSTNAME)
        socket.sethostname(node.name())
        os.chdir(root_of(node))
        kernel.call("pivot_root", ".", ".")
        kernel.call("umount2", ".", kernel.DETACH)
        os.chdir("/")
        os.umask(0o022)
        for fd in range(3):
            os.dup2(os.open("/run/sshd/log", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), fd)
        os.execve(sshd, [sshd, "-D", "-e", "-f", f"{SHARED_FOLDER}/sshd_config"], {"LANG": "C"})

    kernel.in_child(work)


def await_sshd(node: Node) -> None:
    """Until it listens, and the hub reaches it."""
    deadline = time.monotonic() + LISTEN_LIMIT_S
    while time.monotonic() < deadline:
        try:
            socket.create_connection((node.name(), 22), 1).close()
            return
        except OSError:
            time.sleep(0.02)
    raise TwinError(f"the sshd of {node.name()} did not start: "
                    + Path(root_of(node), "run/sshd/log").read_text())
