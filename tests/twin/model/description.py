"""Reads the data files, as machines/README.md describes them, and fills in their defaults."""
import functools
import re
import tomllib
from pathlib import Path
from typing import Any

from .error import TwinError

Table = dict[str, Any]
DATA = Path(__file__).resolve().parent.parent
REQUIRED = object()

MACHINE: Table = {
    "title": REQUIRED, "source": REQUIRED, "product": "Server", "platform": "metal",
    "login": "root", "sockets": 2, "memory_gbps": None, "gpu": None, "files": {}, "sizes": [2, 5],
    "host_limit": None, "front": {}, "variants": [], "cards": REQUIRED, "networks": {},
    "software": [],
}
FRONT: Table = {"interface": "eth0", "gbps": 25, "members": 1, "cap_gbps": None}
PORTS: Table = {
    "names": None, "interfaces": None, "reported_gbps": None, "network": None, "used": REQUIRED,
    "state": "active", "addressed": True, "rails": None, "visible": True, "interface_visible": True,
    "device_file": True, "driver": None, "pkeys": [0xffff], "gid_gap": 0,
    "reverse_addresses": False,
}
CARDS: Table = PORTS | {
    "model": REQUIRED, "pci": REQUIRED, "functions": 1, "ports": 1, "link": REQUIRED,
    "gbps": REQUIRED, "pcie": None, "uplink": None, "per_switch": 1, "behind": None, "gpus": 0,
    "gpu_pci": [], "numa": None, "lag": False, "socket_direct": False, "virtual": None, "vpd": None,
}
VIRTUAL_FUNCTIONS: Table = PORTS | {"vf_of": REQUIRED, "vf": 0}
NETWORK: Table = {
    "addresses": "none", "family": "ipv4", "second_address": False, "isolated": False, "mtu": None,
}
COUNTER_TABLES = ("counters", "hw_counters", "statistics", "ethtool")
CATALOGUES: dict[str, Table] = {
    "cards": dict.fromkeys(("source", "title", "driver", "vendor", "device", "pcie", "firmware",
                            "oui", "latency_us"), REQUIRED)
    | dict.fromkeys(("vf_device", "board", "hca_type", "part_number")),
    "gpus": dict.fromkeys(("source", "vendor", "device", "class", "driver", "pcie"), REQUIRED),
    "drivers": {
        "source": REQUIRED, "module": REQUIRED, "roce_v1": False, "gids": 16, "refresh_ms": 0,
        "max_reported_gbps": None, "port_speed": False, "min_ack_timeout": 0, "max_rd_atomic": 16,
        "ack_timeout_factor": 1, "refreshed": None, "infiniband": {}, "ethernet": {},
    } | dict.fromkeys(COUNTER_TABLES),
}
CHOICES = {
    "platform": ("metal", "guest", "pod"), "login": ("root", "user"),
    "link": ("infiniband", "ethernet"), "state": ("active", "init", "down", "disabled"),
    "addresses": ("none", "shared", "per-rail", "per-node", "per-port"), "family": ("ipv4", "ipv6"),
}


def expand(value: Any) -> list[Any]:
    """The value as a list, with the braces of its strings expanded as the shell does."""
    if isinstance(value, list):
        return [item for part in value for item in expand(part)]
    braces = re.search(r"\{([^{}]*)\}", value) if isinstance(value, str) else None
    if not braces:
        return [value]
    words: list[Any] = []
    for word in braces[1].split(","):
        span = re.fullmatch(r"(\d+)\.\.(\d+)", word)
        words += range(int(span[1]), int(span[2]) + 1) if span else [word]
    return expand([f"{value[:braces.start()]}{word}{value[braces.end():]}" for word in words])


def merge(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def complete(table: Table, defaults: Table, where: str) -> Table:
    for key in sorted(table.keys() - defaults.keys()):
        raise TwinError(f"{where}: unknown key {key}")
    whole = defaults | table
    for key, value in whole.items():
        if value is REQUIRED:
            raise TwinError(f"{where}: {key} is missing")
        if key in CHOICES and not set(expand(value)) <= set(CHOICES[key]):
            raise TwinError(f"{where}: {key} must be one of {', '.join(CHOICES[key])}")
    return whole


def names(folder: str = "machines") -> list[str]:
    return sorted(path.stem for path in (DATA / folder).glob("*.toml"))


def parse(text: str, where: str) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise TwinError(f"{where}: {error}") from error


@functools.cache
def read(folder: str, name: str) -> Table:
    """`name` is one of the folder's, or the path of a file that ends in .toml."""
    if name in names(folder):
        table = parse((DATA / folder / f"{name}.toml").read_text(), f"{folder}/{name}.toml")
    elif name.endswith(".toml") and Path(name).is_file():
        table = parse(Path(name).read_text(), name)
    else:
        raise TwinError(f"there is no {name} among the {folder}:\n  " + "\n  ".join(names(folder)))
    return merge(read(folder, table.pop("like")), table) if "like" in table else table


@functools.cache
def part(folder: str, name: str) -> Table:
    """A card, a driver or a GPU."""
    return complete(read(folder, name), CATALOGUES[folder], f"{folder}/{name}.toml")


def machine(name: str, changes: str = "") -> Table:
    """A machine type, with the changes of a TOML text."""
    return complete(merge(read("machines", name), parse(changes, "the changes")), MACHINE, name)


def of_node(kind: Table, number: int) -> Table:
    """The type as it is on one node, with every table complete."""
    table = kind
    for variant in kind["variants"]:
        nodes = expand(variant.get("nodes", []))
        if number in nodes or ("odd" if number % 2 else "even") in nodes:
            table = merge(table, {key: value for key, value in variant.items() if key != "nodes"})
    table = complete(table, MACHINE, "variants")
    table["front"] = complete(table["front"], FRONT, "front")
    table["cards"] = {
        name: complete(group, VIRTUAL_FUNCTIONS if "vf_of" in group else CARDS, f"cards.{name}")
        for name, group in table["cards"].items() if group}
    networks = merge({"front": {"addresses": "shared"}, "none": {}}, table["networks"])
    table["networks"] = {name: complete(network, NETWORK, f"networks.{name}")
                         for name, network in networks.items()}
    return table
