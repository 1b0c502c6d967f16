"""System calls for namespaces and mounts, which Python 3.11 lacks."""
import contextlib
import ctypes
import os
from collections.abc import Callable, Iterator

from .error import TwinError

NEW_MOUNTS, NEW_HOSTNAME, NEW_NETWORK = 0x00020000, 0x04000000, 0x40000000
BIND = 0x1000
DETACH = 2
libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: int | str | None) -> None:
    converted = [value.encode() if isinstance(value, str) else value for value in arguments]
    if getattr(libc, name)(*converted) < 0:
        raise TwinError(f"{name}{arguments}: {os.strerror(ctypes.get_errno())}")


def mount(source: str, target: str, kind: str | None = None, options: str | None = None) -> None:
    """Without a kind, binds `source` there."""
    if not os.path.exists(target):
        os.makedirs(target, 0o755)
    call("mount", source, target, kind, 0 if kind else BIND, options)


def own_network() -> int:
    return os.open("/proc/self/ns/net", os.O_RDONLY)


@contextlib.contextmanager
def in_network(network: int | None) -> Iterator[None]:
    """In that network namespace, or in a new one."""
    home = own_network()
    if network is None:
        call("unshare", NEW_NETWORK)
    else:
        call("setns", network, NEW_NETWORK)
    try:
        yield
    finally:
        call("setns", home, NEW_NETWORK)
        os.close(home)


def in_child(work: Callable[[], None]) -> None:
    """Returns once a child process has done the work, or has started another program."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            work()
        except Exception as error:
            os.write(writer, f"{error}.".encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        failure = pipe.read()
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if failure:
        raise TwinError(failure[:-1])
