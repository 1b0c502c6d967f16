"""
The first process of a twin's namespaces. It builds the nodes, and then plants and mends faults for
those who connect to CONTROL_SOCKET. When it ends, the kernel ends all else and frees the rest.
"""
import contextlib
import glob
import json
import os
import select
import socket
import struct
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import boot, description, faults, files, image, network, truth
from .error import TwinError
from .fabric import build_fleet
from .faults import ALL, Fault
from .parts import Fleet
from .places import CONTROL_SOCKET, SHARED_FOLDER
from .shared import SharedFile

PORT_ACTIVE, PORT_ERROR = 9, 10  # of enum ibv_event_type
REQUEST_LIMIT_S = 10


class Hub:
    def __init__(self, settings: dict[str, Any]):
        self.settings = settings
        self.kind = description.machine(settings["kind"], settings["changes"])
        self.faults: list[Fault] = []
        self.fleet = self.build([])
        self.files: dict[int, files.Files] = {}
        boot.prepare_hub(self.fleet, Path(settings["stand_ins"]), settings["owner"])
        self.shared = SharedFile(Path(SHARED_FOLDER, "model"), settings["real_time"],
                                 settings["small_buffers"])
        self.shared.write(self.fleet)
        self.networks = network.build(self.fleet)
        for node, namespace in zip(self.fleet.nodes, self.networks):
            boot.mount_root(node)
            self.write_files(self.fleet, node.name())
            boot.start_sshd(node, namespace)
        for node in self.fleet.nodes:
            boot.await_sshd(node)

    def build(self, planted: list[Fault]) -> Fleet:
        fleet = build_fleet(self.kind, self.settings["nodes"])
        faults.apply(fleet, planted)
        return fleet

    def write_files(self, fleet: Fleet, name: str) -> None:
        for node in faults.nodes_of(fleet, name):
            old = self.files.get(node.number, {})
            new = image.of_node(fleet, node, self.settings["real_iperf3"],
                                self.settings["programs"])
            changes = {path: files.of_this_machine(path) for path in old.keys() - new.keys()}
            # Where a folder was hidden, all that was in it must be made again.
            gone = tuple(f"{path}/" for path in changes if old[path] is None)
            changes |= {path: content for path, content in new.items()
                        if path not in old or old[path] != content or path.startswith(gone)}
            if changes:
                boot.write_files(node, changes)
            self.files[node.number] = new

    def send_events(self, new: Fleet) -> None:
        """Tells each process that has a device open of its ports' changes: see standin/events.h."""
        for old_node, node in zip(self.fleet.nodes, new.nodes):
            for old, port in zip(old_node.ports(), node.ports()):
                active = port.state() == "active"
                if active == (old.state() == "active"):
                    continue
                notice = struct.pack("ii", PORT_ACTIVE if active else PORT_ERROR, port.number)
                for path in glob.glob(f"{SHARED_FOLDER}/events/{port.device.ports[0].entry}.*"):
                    with contextlib.suppress(OSError):  # its process is gone
                        fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
                        with os.fdopen(fd, "wb", buffering=0) as fifo:
                            fifo.write(notice)

    def change(self, planted: list[Fault], names: set[str]) -> None:
        new = self.build(planted)
        for name in {ALL} if ALL in names else names:
            self.write_files(new, name)
        self.shared.write(new)
        network.ip(sorted(network.cabling(new) - network.cabling(self.fleet)))
        network.change_addresses(self.fleet, new, self.networks)
        self.send_events(new)
        self.fleet, self.faults = new, planted

    def plant(self, words: list[str]) -> None:
        fault = faults.parse(words, time.monotonic())
        self.change([*self.faults, fault], {fault.node})

    def mend(self, words: list[str]) -> None:
        if len(words) > 2:
            raise TwinError("usage: twin mend [NODE [HCA]]")
        name, hca = [*words, ALL, ALL][:2]
        for node in faults.nodes_of(self.fleet, name):
            faults.ports_of(node, hca)
        chosen = [fault for fault in self.faults if fault.mended_s is None
                  and name in (ALL, fault.node) and hca in (ALL, fault.hca)]
        self.change([replace(fault, mended_s=time.monotonic()) if fault in chosen else fault
                     for fault in self.faults], {fault.node for fault in chosen})

    def status(self, _: list[str]) -> dict[str, Any]:
        return {"kind": self.settings["kind"], "title": self.kind["title"],
                "owner": self.settings["owner"], "ports": truth.ports(self.fleet),
                "faults": [" ".join([fault.kind, *(f"--{flag}" for flag in fault.flags), fault.node,
                                     *filter(None, [fault.hca]), *fault.values[:1]])
                           for fault in self.faults if fault.mended_s is None]}

    def answer(self, connection: socket.socket) -> bool:
        """Returns whether to go on."""
        connection.settimeout(REQUEST_LIMIT_S)
        with connection, connection.makefile("rw") as stream:
            verb, *words = json.loads(stream.readline())
            if verb == "stop":
                return False
            verbs = {"plant": self.plant, "mend": self.mend, "status": self.status}
            try:
                reply: dict[str, object] = {"answer": verbs[verb](words)}
            except TwinError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), file=stream)
        return True


def serve(settings: dict[str, Any]) -> None:
    """Says on standard output when it is ready. Ends when a watched process does."""
    for handle in settings["watched"]:
        os.set_inheritable(handle, False)
    try:
        hub = Hub(settings)
    except TwinError as error:
        sys.exit(str(error))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(CONTROL_SOCKET)
        listener.listen()
        print("ready", flush=True)
        while select.select([listener, *settings["watched"]], [], [])[0] == [listener]:
            with contextlib.suppress(OSError, ValueError):  # the client went away
                if not hub.answer(listener.accept()[0]):
                    return


def main() -> None:
    """Process 1 only reaps, since it inherits every orphan of the nodes."""
    os.umask(0)
    server = os.fork()
    if server == 0:
        serve(json.loads(sys.stdin.readline()))
        return
    while os.wait()[0] != server:
        pass


if __name__ == "__main__":
    main()
