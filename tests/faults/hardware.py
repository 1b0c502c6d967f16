"""Made-up nodes: what a sound agent on each would answer."""
import itertools

RAILS = 2


class Fabric:
    """Knows which HCAs are dead, and every figure that was really measured."""

    def __init__(self, dead):
        self.dead = set(dead)
        self.measured = {}
        self.serials = itertools.count(1)

    def measure(self, ends):
        """No two figures are alike, so a stored one can be traced to its transfer."""
        gbps = 190 + next(self.serials) / 65536
        self.measured[gbps] = set(ends)
        return gbps


def outcome(**fields):
    return {"endpoint": {}, "counters": {}, **fields}


class Node:
    def __init__(self, number, fabric):
        self.number = number
        self.name = f"n{number}"
        self.fabric = fabric
        self.sides = {}
        self.serving = 0

    def answer(self, request):
        """Returns the whole reply."""
        kind, body = getattr(self, request["kind"].replace("-", "_"))(request["body"])
        return {"kind": kind, "id": request["id"], "body": body}

    def card(self, rail):
        port = {"port": 1, "state": "ACTIVE", "link_layer": "InfiniBand", "gbps": 200.0,
                "gid_index": 0, "lid": self.number * RAILS + rail}
        return {"name": f"mlx5_{rail}", "node_guid": f"0200:0000:{self.number:04x}:{rail:04x}",
                "pci": f"0000:{rail + 1:02x}:00.0", "verbs_device": f"uverbs{rail}",
                "ports": [port]}

    def discover(self, _):
        netdev = {"name": "eth0", "kind": "none", "mtu": 9000, "gbps": 50.0, "enabled": True,
                  "up": True, "default_route": True, "sysctl": {},
                  "addresses": [f"198.18.0.{self.number}/24"]}
        return "facts", {"hostname": self.name, "boot_id": f"boot-{self.name}", "gpudirect": {},
                         "nccl": {}, "image": {},
                         "memlock_bytes": 2 ** 63 - 1, "netdevs": [netdev],
                         "hcas": [self.card(rail) for rail in range(RAILS)]}

    def set_up(self, _):
        return "done", {}

    def tear_down(self, _):
        return "torn-down", {}

    def programs(self, _):
        return "ip-programs", {"names": ["ping", "iperf3", "tcp"]}

    def tools(self, _):
        return "tool-results", {"tools": [{"name": "ibstatus", "status": "pass", "detail": "up"}]}

    def watch(self, body):
        window = {"before": {}, "after": {}, "elapsed_ms": 100.0}
        return "activity", {"ports": [dict(window) for _ in body.get("ports", ())]}

    def ip_serve(self, body):
        self.serving = len(body["lanes"])
        return "ip-results", {"lanes": [{"listeners": [{"port": 40000}]} for _ in body["lanes"]]}

    def ip_drive(self, body):
        figure = {"latency_us": 20.0} if body["test"].startswith("ping") else {"gbps": 48.0}
        return "ip-results", {"lanes": [dict(figure) for _ in body["lanes"]]}

    def ip_stop(self, _):
        count, self.serving = self.serving, 0
        return "ip-results", {"lanes": [{"listening": True} for _ in range(count)]}

    def rdma_probe(self, body):
        return "rdma-outcomes", {"rails": [outcome() for _ in body["ports"]]}

    def rdma_open(self, body):
        """An endpoint's GID is the name of its end, which the peer is then told."""
        self.sides[body["side"]] = rails = [[f"{self.name} {p['hca']}"] for p in body["ports"]]
        return "rdma-outcomes", {"rails": [
            outcome(elapsed_ms=1.0,
                    endpoint={"gid": ends[0], "mtu_bytes": 4096, "size_bytes": body["size_bytes"]})
            for ends in rails]}

    def rdma_connect(self, body):
        for ends, rail in zip(self.sides[body["side"]], body["rails"]):
            ends.append(rail.get("peer", {}).get("gid"))
        return "rdma-outcomes", {"rails": [outcome(elapsed_ms=1.0) for _ in body["rails"]]}

    def transfer(self, test, ends):
        if self.fabric.dead.intersection(ends):
            return outcome(symptom="stalled", detail="no request completed")
        figures = ({"median_us": 4.0, "p99_us": 6.0, "round_trips": 1000} if test == "latency"
                   else {"gbps": self.fabric.measure(ends)})
        return outcome(bytes=4096, moved_bytes=1 << 30, elapsed_ms=100.0, stalled_ms=0, **figures)

    def rdma_run(self, body):
        return "rdma-outcomes", {"rails": [
            self.transfer(body["test"], ends) if rail.get("active") else outcome()
            for ends, rail in zip(self.sides[body["side"]], body["rails"])]}

    def rdma_fill(self, body):
        return "rdma-outcomes", {"rails": [outcome() for _ in body["rails"]]}

    rdma_check = rdma_close = rdma_fill
