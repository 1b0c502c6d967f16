"""A stand-in for the part of OCI's REST API that the provider uses."""
import threading

PAGE = 50


def ocid(kind, name, region="phx"):
    return f"ocid1.{kind}.oc1.{region}.{name}"


TENANCY, HOME = ocid("tenancy", "t", ""), ocid("compartment", "home", "")
FRONT, SECOND = ocid("subnet", "front"), ocid("subnet", "second")
CONFIGURATION, TOPOLOGY = ocid("instanceconfiguration", "c"), ocid("computecapacitytopology", "t")
TWO_NICS, ONE_NIC, VM = "BM.Optimized3.36", "BM.GPU4.8", "VM.Standard.E5.Flex"


class Refusal(Exception):
    def __init__(self, status, code, message="Refused."):
        super().__init__(message)
        self.status, self.code = status, code


NOT_FOUND = (404, "NotAuthorizedOrNotFound")


class Cloud:
    """Collections of resources by their names in URLs. A change takes two reads to finish."""

    def __init__(self):
        self.lock = threading.Lock()
        self.tables, self.changing = {}, []
        self.faults = {}  # "METHOD collection" -> the refusals of its next requests
        self.lost_replies = set()  # "METHOD collection" that is carried out, then answered with 500
        self.has_capacity = True
        self.forbidden = set()  # compartments in which the login may see nothing
        for subnet, net in (FRONT, "198.18"), (SECOND, "198.19"):
            self.add("subnets", id=subnet, cidrBlock=net + ".0.0/17", virtualRouterIp=net + ".0.1")
        for shape, ports in (TWO_NICS, 2), (ONE_NIC, 1):
            self.add("shapes", id=shape, shape=shape, networkPorts=ports)
        self.add("availabilityDomains", id="ad", compartmentId=TENANCY)
        self.add("computeCapacityTopologies", id=TOPOLOGY, compartmentId=TENANCY)
        self.add("instanceConfigurations", id=CONFIGURATION, instanceDetails={
            "instanceType": "compute",
            "launchDetails": {"availabilityDomain": "AD-1",
                              "createVnicDetails": {"subnetId": FRONT}}})

    def table(self, name):
        return self.tables.setdefault(name, {})

    def add(self, table, **row):
        return self.table(table).setdefault(row["id"], {"compartmentId": HOME, **row})

    def change(self, row, passing, final):
        row["lifecycleState"] = passing
        self.changing.append([2, row, final])

    def instance(self, name, shape=TWO_NICS, state="RUNNING", block=None, public=None, **more):
        row = self.add("instances", id=ocid("instance", name), displayName=name, shape=shape,
                       lifecycleState=state, **{"imageId": ocid("image", "linux"), **more})
        self.vnic(row["id"], FRONT, isPrimary=True, publicIp=public)
        if block:
            self.add("computeBareMetalHosts", id=name, instanceId=row["id"],
                     computeLocalBlockId=block, computeNetworkBlockId="network")
        return row["id"]

    def vnic(self, instance, subnet, nic=0, state="ATTACHED", **more):
        """Returns the attachment. Addresses count up from .0.10."""
        owner = self.table("instances")[instance]
        n = 10 + len(self.table("vnicAttachments"))
        address = f"{self.table('subnets')[subnet]['cidrBlock'][:6]}.{n // 256}.{n % 256}"
        on_nic = sum((row["instanceId"], row["nicIndex"]) == (instance, nic)
                     and row["lifecycleState"] != "DETACHED"
                     for row in self.table("vnicAttachments").values())
        tag = on_nic if owner["shape"] != VM else 900 + n
        vnic = ocid("vnic", f"v{n}")
        if state != "DETACHED":
            self.add("vnics", id=vnic, privateIp=address, subnetId=subnet,
                     macAddress="02:00:17:AB:%02X:%02X" % divmod(n, 256), **more)
            self.add("privateIps", id=f"extra{n}", vnicId=vnic, subnetId=subnet,
                     ipAddress="198.18.127.1", isPrimary=False)
            self.add("privateIps", id=f"ip{n}", vnicId=vnic, subnetId=subnet, ipAddress=address,
                     isPrimary=True)
        return self.add("vnicAttachments", id=ocid("vnicattachment", f"a{n}"), instanceId=instance,
                        vnicId=vnic, subnetId=subnet, nicIndex=nic, vlanTag=tag,
                        lifecycleState=state, compartmentId=owner["compartmentId"])

    def shows(self, row):
        return row.get("compartmentId") not in self.forbidden

    def one(self, table, key):
        if key not in self.table(table) or not self.shows(self.table(table)[key]):
            raise Refusal(*NOT_FOUND)
        return self.table(table)[key]

    def read(self, path, query):
        if len(path) == 2:
            return self.one(*path)
        if not self.shows(query):
            raise Refusal(*NOT_FOUND)
        rows = list(self.table(path[-1]).values())
        if path[1:] and path[-1] == "instances":
            return [{"id": row["id"], "compartmentId": HOME, "displayName": row["displayName"],
                     "shape": row["shape"], "state": row["lifecycleState"].title()}
                    for row in rows if row.get("cluster") == self.one(*path[:2])["id"]]
        if path[1:]:
            self.one(*path[:2])
        for key, value in query.items():
            rows = [row for row in rows if key in ("page", "limit") or row.get(key) == value]
        return rows

    def post_vnicAttachments(self, body):
        details = body["createVnicDetails"]
        assert details["assignPublicIp"] is False
        row = self.vnic(body["instanceId"], details["subnetId"], body["nicIndex"],
                        freeformTags=details["freeformTags"], isPrimary=False)
        self.change(row, "ATTACHING", "ATTACHED")
        return row

    def post_clusterNetworks(self, body):
        assert body["placementConfiguration"]["primaryVnicSubnets"]["subnetId"] == FRONT
        pool, = body["instancePools"]
        self.one("instanceConfigurations", pool["instanceConfigurationId"])
        name = f"c{len(self.table('clusterNetworks'))}"
        row = self.add("clusterNetworks", id=ocid("clusternetwork", name),
                       freeformTags=body["freeformTags"], compartmentId=body["compartmentId"])
        self.change(row, "PROVISIONING", "RUNNING" if self.has_capacity else "TERMINATED")
        for n in range(pool["size"]):
            self.instance(f"{name}n{n}", cluster=row["id"])
        return row

    def post_resources(self, _):
        return [{"identifier": row["id"], "compartmentId": row["compartmentId"]}
                for row in self.table("instances").values() if self.shows(row)]

    def delete(self, table, key):
        row = self.one(table, key)
        if table == "vnicAttachments":
            del self.table("vnics")[row["vnicId"]]
            self.change(row, "DETACHING", "DETACHED")
        else:
            self.change(row, "TERMINATING", "TERMINATED")

    def tick(self):
        for change in self.changing:
            change[0] -= 1
            if change[0] == 0:
                change[1]["lifecycleState"] = change[2]

    def request(self, method, path, query, body=None):
        """Returns the reply, and the next page or None."""
        operation = f"{method} {path[0]}"
        with self.lock:
            if self.faults.get(operation):
                raise Refusal(*self.faults[operation].pop(0))
            self.tick()
            reply = (self.read(path, query) if method == "GET" else
                     self.delete(*path) if method == "DELETE" else
                     getattr(self, "post_" + path[0])(body))
            if operation in self.lost_replies:
                self.lost_replies.remove(operation)
                raise Refusal(500, "InternalServerError")
        following = None
        if isinstance(reply, list):
            start = int(query.get("page", 0))
            end = start + int(query.get("limit", PAGE))
            reply, following = reply[start:end], str(end) if end < len(reply) else None
            if path[-1] in ("resources", "computeBareMetalHosts", "computeCapacityTopologies"):
                reply = {"items": reply}
        return reply, following
