"""The command `twin`."""
import argparse
import os
import sys
import textwrap
import time

from . import description, faults, sysfs, truth
from .error import TwinError
from .fabric import build_fleet
from .twin import Twin, become_root

USAGE = """usage: twin COMMAND [ARGUMENTS]

A fleet of modelled machines on this one, with real sshd. It is a model, and not hardware.

  types                     list the machine types
  show TYPE [--nodes N] [--set TOML]
                            check a type, and print its ports
  start TYPE [--nodes N] [--set TOML] [--real-time] [--real-iperf3] [--small-buffers]
             [--program NAME]... [--end-with PID]
                            start N nodes (4); --set changes keys of the type
  stop                      end the twin
  status                    show the ports and the faults planted

  railcheck ARGS...         run railcheck in the twin; 'run' gets its nodes and logins
  exec COMMAND...           run a command of this machine where node1... can be reached
  ssh [--root] NODE [COMMAND...]
                            log in to a node

{faults}
  mend [NODE [HCA]]         undo all faults, or those that were planted under these names
  for SECONDS FAULT...      plant the fault, wait so long, and mend its NODE and HCA

TYPE is one of the machine types, or the path of a .toml file that describes another.
NODE is node1, node2... or all. HCA is a device's name, or all for those that a job would use.
RATE is like 100gbit or 25%, BYTES like 64M, SPEED like 8x16 (GT/s by lanes), and LIST like
0x7fff,0x8001. It uses sudo unless run as root. RAILCHECK_TWIN names the twin, if there are several.
"""
INDENT = " " * 28


def usage() -> str:
    lines = []
    for name, kind in faults.KINDS.items():
        head = f"  {faults.usage(name)} ".ljust(len(INDENT))
        if len(head) > len(INDENT):
            lines.append(head.rstrip())
            head = INDENT
        lines += textwrap.wrap(kind.meaning, 100, initial_indent=head, subsequent_indent=INDENT)
    return USAGE.format(faults="\n".join(lines))


def read_options(verb: str, words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"twin {verb}")
    parser.add_argument("type")
    parser.add_argument("--nodes", type=int, default=4 if verb == "start" else 2)
    parser.add_argument("--set", action="append", default=[], metavar="TOML")
    if verb == "start":
        parser.add_argument("--real-time", action="store_true")
        parser.add_argument("--real-iperf3", action="store_true")
        parser.add_argument("--small-buffers", action="store_true")
        parser.add_argument("--program", action="append", default=[], metavar="NAME")
        parser.add_argument("--end-with", type=int, metavar="PID")
    return parser.parse_args(words)


def print_ports(ports: list[truth.PortTruth]) -> None:
    rows = ["node hca pci link Gb/s loaded state job network rail interface addresses".split()]
    rows += [[port["node"], port["hca"], port["pci"], port["link"], f"{port['gbps']:g}",
              f"{port['loaded_gbps']:.3g}", port["state"], "yes" if port["used"] else "no",
              port["network"], "-" if port["rail"] is None else str(port["rail"]),
              port["interface"] or "-", " ".join(port["addresses"])] for port in ports]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def list_types() -> None:
    width = max(map(len, description.names()))
    for name in description.names():
        print(f"{name:{width}}  {description.machine(name)['title']}")


def show(words: list[str]) -> None:
    options = read_options("show", words)
    kind = description.machine(options.type, "\n".join(options.set))
    fleet = build_fleet(kind, options.nodes)
    for node in fleet.nodes:
        sysfs.of_node(fleet, node)
    print(f"{kind['title']}\nSource: {kind['source']}\n")
    print_ports(truth.ports(fleet))


def start(name: str, words: list[str]) -> None:
    options = read_options("start", words)
    if Twin.find(name):
        raise TwinError(f"the twin {name} runs already; stop it, or name another in RAILCHECK_TWIN")
    twin = Twin.start(options.type, options.nodes, "\n".join(options.set), options.real_time,
                      options.real_iperf3, options.small_buffers, name, options.end_with,
                      options.program)
    print(f"{options.nodes} modelled nodes: {twin.ask('status')['title']}")


def program_of(twin: Twin, verb: str, words: list[str]) -> list[str]:
    root = verb == "ssh" and words[:1] == ["--root"]
    if not words[root:]:
        raise TwinError(f"{verb} needs arguments; see twin --help")
    if verb == "ssh":
        return twin.ssh_command(*words[root:], root=root)
    return twin.command(*words) if verb == "exec" else twin.railcheck_command(*words)


def plant_for(twin: Twin, words: list[str]) -> None:
    if not words:
        raise TwinError("usage: twin for SECONDS FAULT...")
    seconds = faults.quantity(words[0], {"": 1}, "2 or 0.5")
    fault = faults.parse(words[1:], 0)
    twin.plant(*words[1:])
    time.sleep(seconds)
    twin.mend(fault.node, fault.hca or faults.ALL)


def act(name: str, verb: str, words: list[str]) -> None:
    twin = Twin.find(name)
    if verb == "stop":
        if twin:
            twin.stop()
    elif not twin:
        raise TwinError(f"the twin {name} is not running; see twin start")
    elif verb == "status":
        status = twin.ask("status")
        print(f"A model of {status['kind']}: {status['title']}")
        print_ports(status["ports"])
        print("Faults:", "; ".join(status["faults"]) or "none")
    elif verb == "mend":
        twin.mend(*words)
    elif verb == "for":
        plant_for(twin, words)
    elif verb in faults.KINDS:
        twin.plant(verb, *words)
    else:
        program = program_of(twin, verb, words)
        os.execvp(program[0], program)


def main() -> int:
    verb, *words = sys.argv[1:] or [""]
    name = os.environ.get("RAILCHECK_TWIN") or "default"
    try:
        if verb in ("-h", "--help", "help"):
            print(usage(), end="")
        elif verb == "types":
            list_types()
        elif verb == "show":
            show(words)
        elif verb == "start":
            become_root()
            start(name, words)
        elif verb in ("stop", "status", "railcheck", "exec", "ssh", "mend", "for", *faults.KINDS):
            become_root()
            act(name, verb, words)
        else:
            print(f"twin: unknown command {verb!r}; see twin --help" if verb else usage(),
                  file=sys.stderr)
            return 2
    except TwinError as error:
        print(f"twin: {error}", file=sys.stderr)
        return 2
    return 0
