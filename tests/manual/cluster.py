"""What the examples speak of: scripted nodes, an OCI tenancy, some files and earlier campaigns.

No name is looked up and no address dialled: ssh is that of tests/faults, which reaches a node
through a socket file of that name.
"""
import os
import select
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing

import fake_cli
import hardware
from cloud import CONFIGURATION, SECOND, Cloud, ocid
from harness import FakeCliHandler, Server
from pages import ROOT
from scripted_agent import AGENT, ScriptedAgent

hardware.RAILS = 16
PATIENCE_S = 180
NAMES = [f"gpu{n:02}" for n in range(1, 65)]
CLOUD_ADDRESSES = [f"{net}.{n}" for net in ("198.18.0", "198.51.100") for n in range(10, 30)]


class Fabric(hardware.Fabric):
    def measure(self, ends):
        return 390.0


class Node(hardware.Node):
    """One with every program, 400 Gb/s rails, and any VNIC that it is given."""

    def __init__(self, number, name, fabric):
        super().__init__(number, fabric)
        self.name, self.vnic = name, None

    def card(self, rail):
        card = {**super().card(rail), "firmware": "28.39.1002"}
        card["ports"][0].update(gbps=400.0, netdevs=[f"ib{rail}"])
        return card

    def discover(self, body):
        kind, facts = super().discover(body)
        plain = {**facts["netdevs"][0], "default_route": False}
        facts["netdevs"].append({**plain, "name": "ib2", "kind": "ipoib", "rdma": True, "port": 1,
                                 "hca": "mlx5_2", "addresses": [f"198.18.2.{self.number}/24"]})
        if self.vnic:
            facts["netdevs"].append({**plain, "name": "eth1", "mac": self.vnic["mac"],
                                     "addresses": [self.vnic["address"]]})
        return kind, {**facts, "ofed": "MLNX_OFED_LINUX-24.10-1.1.4.0"}

    def set_up(self, body):
        self.vnic = body.get("vnic")
        return super().set_up(body)

    def programs(self, _):
        return "ip-programs", {"names": ["ping", "iperf3", "tcp", "rping", "ucmatose",
                                         "ucx_perftest"]}

    def ip_drive(self, body):
        lane = {"latency_us": 20.0, "gbps": 48.0, "figures": [{"name": "messages", "value": 10}]}
        return "ip-results", {"lanes": [lane for _ in body["lanes"]]}

    def watch(self, body):
        idle = {"items": [{"name": "port_xmit_data", "value": 0},
                          {"name": "port_rcv_data", "value": 0}]}
        window = {"before": idle, "after": idle, "elapsed_ms": 100.0}
        return "activity", {"ports": [window for _ in body.get("ports", ())]}


class Tenancy:
    def __init__(self):
        self.cloud, self.starts = Cloud(), []
        for table, like in (("subnets", SECOND), ("instanceConfigurations", CONFIGURATION)):
            kind = table.lower().rstrip("s")
            self.cloud.add(table, **{**self.cloud.one(table, like), "id": ocid(kind, "example")})
        network = self.cloud.add("clusterNetworks", id=ocid("clusternetwork", "example"),
                                 lifecycleState="RUNNING", freeformTags={})
        self.instances = [self.cloud.instance(f"i{n}", public=f"198.51.100.{n}",
                                              cluster=network["id"]) for n in (10, 11)]

    def answer(self, arguments):
        return fake_cli.answer(self.cloud, arguments)


class Cluster:
    def __init__(self, folder):
        self.folder, self.template = folder, folder / "template"
        self.fabric, self.tenancy = Fabric([]), Tenancy()
        self.oci = Server(("127.0.0.1", 0), FakeCliHandler)
        self.oci.test = self.tenancy
        threading.Thread(target=self.oci.serve_forever, daemon=True).start()
        threading.Thread(target=self.serve, args=(self.open_listeners(),), daemon=True).start()
        self.write_files()
        self.make_history()

    def open_listeners(self):
        listeners = {}
        os.chdir(self.folder)  # The path of a socket must be short.
        for number, name in enumerate(NAMES + CLOUD_ADDRESSES, 1):
            listener = socket.socket(socket.AF_UNIX)
            listener.bind(name)
            listener.listen()
            listeners[listener] = number, name
        return listeners

    def serve(self, listeners):
        while True:
            for listener in select.select(list(listeners), [], [])[0]:
                node = Node(*listeners[listener], self.fabric)
                ScriptedAgent(node, listener.accept()[0], ()).start()

    def write_files(self):
        port = "copy-of-sys/class/infiniband/mlx5_0/ports/1"
        for name, text in {"hosts.txt": "gpu[01-04]", f"{port}/state": "4: ACTIVE",
                           f"{port}/rate": "400 Gb/sec (4X NDR)",
                           "instances.txt": "\n".join(self.tenancy.instances)}.items():
            (self.template / name).parent.mkdir(parents=True, exist_ok=True)
            (self.template / name).write_text(text + "\n")
        (self.template / "var/lib/prometheus/node-exporter").mkdir(parents=True)
        (self.template / "inventories").symlink_to(ROOT / "inventories")
        (self.template / "mine").symlink_to(ROOT / "tests/e2e/cli/cloud")
        (self.folder / "agent").write_bytes(AGENT)

    def prepare(self, status, command, number=None):
        if number:
            with closing(sqlite3.connect(self.template / "railcheck.db")) as db, db:
                db.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = 'campaigns'",
                           (number - 1,))
        done = self.shell(command, self.template)
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"

    def make_history(self):
        """gpu03's mlx5_1 dies in campaign 42, and has been repaired since."""
        run = "railcheck run hosts.txt --checks rdma --hca mlx5_0,mlx5_1"
        self.prepare(0, run)
        self.prepare(0, run, 7)
        self.prepare(0, run, 41)
        self.fabric.dead.add("gpu03 mlx5_1")
        self.prepare(1, run)
        self.fabric.dead.clear()

    def shell(self, command, folder):
        path = [ROOT / "tests" / part / "bin" for part in ("manual", "faults", "oci")]
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", command.replace(" /var/", " ./var/")], cwd=folder,
            env={"PATH": ":".join([*map(str, path), os.environ["PATH"]]), "HOME": str(folder),
                 "RAILCHECK": os.environ["RAILCHECK"], "RAILCHECK_DB": f"{folder}/railcheck.db",
                 "REAL_SSH": shutil.which("ssh"), "AGENT_SOCKETS": "..",
                 "FAKE_OCI_PORT": str(self.oci.server_address[1])},
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_S)

    def folder_for(self, section):
        """The examples under one heading follow each other in one folder."""
        if not (self.folder / section).exists():
            shutil.copytree(self.template, self.folder / section, symlinks=True)
        return self.folder / section
