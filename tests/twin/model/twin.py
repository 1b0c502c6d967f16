"""
A running twin, for the command and for tests. It needs root.

    with Twin.start("hgx-h100-ib", nodes=5) as twin:
        twin.plant("cut", "node2", "mlx5_3")
        status, report = twin.campaign()
"""
from __future__ import annotations

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .description import machine
from .error import TwinError
from .places import CONTROL_SOCKET, DATABASE, HUB_FOLDER, INVENTORY, SSH_CONFIG
from .truth import PortTruth

FOLDER = Path(__file__).resolve().parent.parent
PROJECT = FOLDER.parent.parent
MARK = "railcheck-twin:"  # with its name, the last word of a twin's command line
START_LIMIT_S, REQUEST_LIMIT_S, STOP_LIMIT_S, CAMPAIGN_LIMIT_S = 300, 120, 60, 600
PASSED_ON = ("PATH", "BUILD_DIR", "RAILCHECK", "NO_COLOR")  # with all that start with RAILCHECK_


def become_root() -> None:
    """Runs this program again under sudo, unless it is root's already."""
    if os.geteuid() == 0:
        return
    if not shutil.which("sudo"):
        raise TwinError("a twin needs root, and there is no sudo")
    kept = [f"{name}={value}" for name, value in os.environ.items()
            if name in PASSED_ON or name.startswith("RAILCHECK_")]
    os.execvp("sudo", ["sudo", "env", *kept, f"RAILCHECK_TWIN_USER={os.getuid()}:{os.getgid()}",
                       sys.executable, "-B", *sys.argv])


def owner() -> tuple[int, int]:
    """The user and group that asked for root, as which railcheck runs."""
    user, _, group = os.environ.get("RAILCHECK_TWIN_USER", "0:0").partition(":")
    return int(user), int(group)


def railcheck_program() -> str:
    program = shutil.which(os.environ.get("RAILCHECK") or PROJECT / "build/prefix/bin/railcheck")
    if not program:
        raise TwinError("there is no railcheck; run scripts/build, or name one in RAILCHECK")
    return os.path.abspath(program)


@contextlib.contextmanager
def watch(pid: int) -> Iterator[int]:
    """A file that becomes readable when the process ends."""
    try:
        handle = os.pidfd_open(pid or os.getpid())
    except OSError as error:
        raise TwinError(f"process {pid}: {error.strerror}") from error
    try:
        yield handle
    finally:
        os.close(handle)


class Twin:
    def __init__(self, pid: int, process: subprocess.Popen[str] | None = None,
                 host_limit: str | None = None):
        self.pid = pid  # of the process that made its namespaces, and is in all but the PID one
        self.process = process
        self.campaigns = 0
        self.host_limit = host_limit  # as its machine type gives it

    @staticmethod
    def start(kind: str, nodes: int = 4, changes: str = "", real_time: bool = False,
              real_iperf3: bool = False, small_buffers: bool = False,
              name: str = "", end_with: int | None = 0, programs: Sequence[str] = ()) -> Twin:
        """
        `changes` is TOML. The twin ends with the process `end_with`, where 0 is this one, or with
        None only when it is stopped. Nodes keep `programs`, which they would otherwise lack.
        """
        if kind.endswith(".toml"):
            kind = os.path.abspath(kind)
        stand_ins = Path(os.environ.get("BUILD_DIR") or PROJECT / "build/release", "twin").resolve()
        settings = {"kind": kind, "nodes": nodes, "changes": changes, "real_time": real_time,
                    "real_iperf3": real_iperf3, "small_buffers": small_buffers,
                    "programs": list(programs), "stand_ins": str(stand_ins), "owner": owner()[0]}
        with tempfile.TemporaryFile("w+") as errors, watch(end_with or 0) as handle:
            watched = settings["watched"] = [] if end_with is None else [handle]
            process = subprocess.Popen(
                ["unshare", "--fork", "--kill-child", "--pid", "--mount", "--net", "--ipc",
                 sys.executable, "-B", "-S", "-m", "model.hub", MARK + name],
                cwd=FOLDER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"},
                start_new_session=True, pass_fds=watched)
            assert process.stdin and process.stdout
            try:
                with contextlib.suppress(BrokenPipeError):
                    print(json.dumps(settings), file=process.stdin, flush=True)
                if select.select([process.stdout], [], [], START_LIMIT_S)[0] \
                        and process.stdout.readline() == "ready\n":
                    return Twin(process.pid, process, machine(kind, changes)["host_limit"])
                errors.seek(0)
                raise TwinError(errors.read().strip() or "the twin did not start in time")
            except BaseException:
                process.kill()
                process.wait()
                raise

    @staticmethod
    def find(name: str) -> Twin | None:
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                words = path.read_bytes().split(b"\0")
                if words[0] == b"unshare" and words[-2] == (MARK + name).encode() \
                        and path.stat().st_uid == 0:
                    return Twin(int(path.parent.name))
        return None

    def __enter__(self) -> Twin:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def path(self, inside: str) -> Path:
        """A file of the hub, as seen from outside."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def ask(self, *words: str) -> Any:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(REQUEST_LIMIT_S)
                connection.connect(str(self.path(CONTROL_SOCKET)))
                connection.sendall(json.dumps(words).encode() + b"\n")
                reply = json.loads(connection.makefile().readline() or "{}")
        except OSError as error:
            raise TwinError(f"the twin does not answer: {error}") from error
        if "answer" not in reply and words[0] != "stop":
            raise TwinError(reply.get("error", "the twin has ended"))
        return reply.get("answer")

    def stop(self) -> None:
        """Returns once every process of the twin is gone."""
        with contextlib.suppress(TwinError, ProcessLookupError), watch(self.pid) as handle:
            with contextlib.suppress(TwinError):
                self.ask("stop")
                select.select([handle], [], [], STOP_LIMIT_S)
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        if self.process:
            self.process.communicate()

    def plant(self, *words: str) -> None:
        """With the words of the command, as in plant("slow", "node2", "mlx5_0", "25%")."""
        self.ask("plant", *words)

    def mend(self, *words: str) -> None:
        self.ask("mend", *words)

    def ports(self) -> list[PortTruth]:
        ports: list[PortTruth] = self.ask("status")["ports"]
        return ports

    def command(self, *words: str) -> list[str]:
        """A command that runs `words` on the hub, from where the nodes can be reached."""
        user, group = owner()
        database = os.environ.get("RAILCHECK_DB") or DATABASE
        return ["nsenter", f"--target={self.pid}", "--mount", "--net",
                *([f"--setuid={user}", f"--setgid={group}"] if user else []), "env",
                f"--chdir={os.getcwd()}", f"RAILCHECK_DB={database}", f"TMPDIR={HUB_FOLDER}",
                *words]

    def ssh_command(self, node: str, *words: str, root: bool = False) -> list[str]:
        return self.command("ssh", "-F", SSH_CONFIG, *(["-l", "root"] if root else []), "--", node,
                            *words)

    def railcheck_command(self, *words: str) -> list[str]:
        """`run` gets the logins, and unless it starts with an inventory or -w, all the nodes."""
        if words[:1] == ("run",):
            first = words[1] if len(words) > 1 else "--"
            has_nodes = first == "-" or first.startswith("-w") or not first.startswith("-")
            words = ("run", *([] if has_nodes else [INVENTORY]), "-F", SSH_CONFIG, *words[1:])
        return self.command(railcheck_program(), *words)

    def ssh(self, node: str, script: str, root: bool = False) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.ssh_command(node, script, root=root), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=REQUEST_LIMIT_S)

    def railcheck(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.railcheck_command(*words), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=CAMPAIGN_LIMIT_S)

    def campaign(self, *options: str) -> tuple[int, dict[str, Any]]:
        """The exit status and report of a campaign that knows of no earlier one."""
        self.campaigns += 1
        done = self.railcheck("run", *options, "--format", "json", "--db",
                              f"{HUB_FOLDER}/{os.getpid()}-{self.campaigns}.db")
        if not done.stdout:
            raise TwinError(f"railcheck exited {done.returncode} with no report: {done.stderr}")
        return done.returncode, json.loads(done.stdout)
