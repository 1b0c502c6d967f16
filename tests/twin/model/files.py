"""A node's files as a table, and how to make its root agree with one."""
import os
import shutil
import stat
from typing import NamedTuple


class Link(NamedTuple):
    target: str


class Special(NamedTuple):
    content: bytes
    mode: int


class DeviceFile(NamedTuple):
    major: int = 1
    minor: int = 3  # /dev/null


Content = str | Link | Special | DeviceFile | None  # None takes away a file that is there
Files = dict[str, Content]


def link(path: str, target: str) -> Files:
    """Relative, as in sysfs."""
    own, other = path.split("/")[:-1], target.split("/")
    common = len(os.path.commonprefix([own, other[:-1]]))
    return {path: Link("../" * (len(own) - common) + "/".join(other[common:]))}


def attributes(folder: str, values: dict[str, object]) -> Files:
    return {f"{folder}/{name}": f"{value}\n" for name, value in values.items() if value is not None}


def make(path: str, content: Content) -> None:
    if isinstance(content, Link):
        os.symlink(content.target, path)
    elif isinstance(content, DeviceFile):
        os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(*content))
    elif content is not None:
        if isinstance(content, str):
            content = Special(content.encode(), 0o755 if content.startswith("#!") else 0o644)
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, content.mode)
        os.write(fd, content.content)
        os.close(fd)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def write(files: Files) -> None:
    """Only for a process whose root is the node's, and whose umask is 0."""
    for path, content in files.items():
        if content is None:
            remove(path)
            continue
        try:
            make(path, content)
        except FileNotFoundError:
            make_folder(os.path.dirname(path))
            make(path, content)
        except FileExistsError:
            if os.path.isdir(path) and not os.path.islink(path):
                raise
            make(path + ".new", content)
            os.rename(path + ".new", path)


def make_folder(path: str) -> None:
    try:
        os.mkdir(path, 0o755)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        os.mkdir(path, 0o755)


def of_this_machine(path: str) -> Content:
    """What a node has at that path before any fault, if the model puts nothing there."""
    if path.startswith(("/sys/", "/dev/", "/proc/", "/run/", "/tmp/", "/root/", "/home/")):
        return None
    if os.path.islink(path):
        return Link(os.readlink(path))
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return Special(file.read(), stat.S_IMODE(os.stat(path).st_mode))
