"""
Stand-ins for the queries of NVIDIA's firmware tools, as scripts that know a node's cards. Their
text follows mstflint's source and programs, and for mst and mlxfwmanager, published output.
"""
import re
import shlex
from collections.abc import Callable

from .files import Files
from .parts import Device, Node

NVIDIA = 0x15b3
UNKNOWN_PART, UNKNOWN_BOARD = "MCX000000A", "MT_0000000000"  # where a card's file gives none
SCRIPT = """#!/bin/sh
# The twin's stand-in. Only root may open a card's configuration space.
[ -w /etc/passwd ] || {{ echo {refusal}; exit 1; }}
case $* in
{cases}*) echo {unknown}; exit 1 ;;
esac
"""


def device_type(device: Device) -> str:
    """From "NVIDIA ConnectX-6 Dx" to "ConnectX6DX". An "Ex" has the type of its family."""
    found = re.search(r"(ConnectX|BlueField)-(\d)( [DL]x)?", device.model["title"])
    return found[1] + found[2] + (found[3] or "").strip().upper() if found else "Unknown"


def mst(devices: list[Device]) -> str:
    rows = [("DEVICE_TYPE", "MST", "PCI", "RDMA", "NET", "NUMA")] + [
        (f"{device_type(device)}(rev:0)", "NA", device.function.address.removeprefix("0000:"),
         device.name,
         ",".join(f"net-{port.interface.name}" for port in device.ports if port.interface),
         str(device.function.numa)) for device in devices]
    return ("MST modules:\n------------\n    MST PCI module is not loaded\n"
            "    MST PCI configuration module is not loaded\nPCI devices:\n------------\n"
            + "".join("%-23s %-8s %-9s %-15s %-25s %s\n" % row for row in rows))


def mlxconfig(device: Device) -> str:
    link = "ETH(2)" if device.ports[0].physical.ethernet else "IB(1)"
    return f"""
Device #1:
----------

Device type:    {device_type(device)}
Name:           {device.model["part_number"] or UNKNOWN_PART}
Description:    {device.model["title"]}
Device:         {device.function.address}

Configurations:                              Next Boot
         SRIOV_EN                            False(0)
         LINK_TYPE_P1                        {link}
"""


def mlxfwmanager(device: Device) -> str:
    return f"""Querying Mellanox devices firmware ...

Device #1:
----------

  Device Type:      {device_type(device)}
  Part Number:      {device.model["part_number"] or UNKNOWN_PART}
  Description:      {device.model["title"]}
  PSID:             {device.model["board"] or UNKNOWN_BOARD}
  PCI Device Name:  {device.function.address}
  Base GUID:        {device.system_guid:016x}
  Versions:         Current        Available
     FW             {device.model["firmware"]:14} N/A

  Status:           No matching image found
"""


def flint(device: Device) -> str:
    return f"""Image type:            FS4
FW Version:            {device.model["firmware"]}
Product Version:       {device.model["firmware"]}
Description:           UID                GuidsNumber
Base GUID:             {device.system_guid:016x}        4
Image VSD:             N/A
Device VSD:            N/A
PSID:                  {device.model["board"] or UNKNOWN_BOARD}
Security Attributes:   N/A
"""


def mlxfwreset(_: Device) -> str:
    def row(text: str, support: str, default: bool = False) -> str:
        return f"{text:65}-{support:14}{'(default)' * default}\n"

    return ("\nReset-levels:\n"
            + row('0: Driver, PCI link, network link will remain up ("live-Patch")',
                  "Not Supported")
            + row("3: Driver restart and PCI reset", "Supported", True)
            + row("4: Warm Reboot", "Supported")
            + "\nReset-types (relevant only for reset-levels 3,4):\n"
            + row("0: Full chip reset", "Supported", True)
            + "\nReset-sync (relevant only for reset-level 3):\n"
            + row("0: Tool is the owner", "Supported", True)
            + row("1: Driver is the owner", "Not supported"))


QUERIES: dict[str, tuple[str, Callable[[Device], str]]] = {
    "mlxconfig": ("q", mlxconfig), "mlxfwmanager": ("--query", mlxfwmanager),
    "flint": ("q", flint), "mlxfwreset": ("q", mlxfwreset),
}


def cases(answers: dict[str, str]) -> str:
    """The branches of a shell's `case`, each of which prints the answer to its arguments."""
    return "".join(f"{shlex.quote(words)}) printf %s {shlex.quote(text)} ;;\n"
                   for words, text in answers.items())


def script(answers: dict[str, str]) -> str:
    return SCRIPT.format(cases=cases(answers), refusal="'-E- Permission denied'",
                         unknown="'-E- Failed to open the device'")


def of_node(node: Node) -> Files:
    devices = [device for device in node.devices
               if device.function.vendor == NVIDIA and device.function.link]
    files: Files = {"/usr/bin/mst": script({"status -v": mst(devices)})}
    for name, (query, answer) in QUERIES.items():
        files[f"/usr/bin/{name}"] = script({f"-d {device.function.address} {query}": answer(device)
                                            for device in devices})
    return files
