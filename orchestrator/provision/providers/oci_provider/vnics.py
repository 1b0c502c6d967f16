"""The verbs `attach` and `detach`, and the VNICs of `list`."""
import ipaddress
import itertools
import sys
from typing import Dict, List, Optional, Tuple

from .addresses import attached, attachments_of, untagged_on, vnics_of
from .cli import Change, Cli, ServiceError, state_of
from .instances import (by_compartment, every_instance, find_instances, is_bare_metal, is_gone,
                        prove_instance_gone)
from .request import Failure, Json, Request, kind_of
from .resolve import by_region

LOOKS_MAX = 12  # for a new VNIC, while none is on its way


def settled_attachments(cli: Cli, instances: List[Json]) -> List[Json]:
    """Those that are attached. One on its way may be from a killed call, so it is awaited."""
    for _ in cli.polls("a VNIC to be attached"):
        rows = attachments_of(cli, instances)
        if not any(state_of(row) == "ATTACHING" for row in rows):
            break
    return attached(rows)


def nic_index_for(cli: Cli, instance: Json) -> int:
    """The second physical NIC where the shape has one: its bandwidth is not the primary VNIC's."""
    if not is_bare_metal(instance):
        return 0
    if "nic-index" in cli.options:
        return int(cli.options["nic-index"])
    try:
        shapes = cli.rows("compute shape list", "--compartment-id", instance["compartment-id"])
    except ServiceError as error:
        if error.may_pass:
            raise
        print(f"using NIC 0, as the shape's NICs are not known: {error}", file=sys.stderr)
        return 0
    return int(any(shape["shape"] == instance["shape"] and (shape.get("network-ports") or 1) > 1
                   for shape in shapes))


def secondary_in(request: Request, cli: Cli, attachments: List[Json],
                 subnet: str) -> Optional[Json]:
    """This campaign's own comes before any other."""
    rows = [row for row in attachments if row.get("subnet-id") == subnet]
    vnics = vnics_of(cli, rows)
    usable = [vnics[row["vnic-id"]] for row in rows
              if row["vnic-id"] in vnics and not vnics[row["vnic-id"]].get("is-primary")]
    return max(usable, key=request.made) if usable else None


def network_of(vnic: Json, subnet: Json) -> Json:
    if not vnic.get("private-ip"):
        raise Failure(f"{vnic['id']} has no IPv4 address")
    address = ipaddress.ip_address(vnic["private-ip"])
    for block in [subnet["cidr-block"], *(subnet.get("ipv4-cidr-blocks") or [])]:
        network = ipaddress.ip_network(block)
        if address in network:
            router = ipaddress.ip_address(subnet["virtual-router-ip"])
            return {"address": f"{address}/{network.prefixlen}",
                    "gateway": str(router if router in network else network[1])}
    raise Failure(f"{address} of {vnic['id']} is not in its subnet")


def vlan_of(cli: Cli, vnic: Json, attachments: List[Json]) -> Json:
    """On bare metal. A VM's attachment has a tag too, which its guest must not use."""
    own = next(row for row in attachments if row["vnic-id"] == vnic["id"])
    if not own.get("vlan-tag"):
        return {}
    parents = untagged_on(own.get("nic-index") or 0, attachments)[:1]
    parent = vnics_of(cli, parents).get(parents[0]["vnic-id"]) if parents else None
    if not parent:
        raise Failure(f"{vnic['id']} is on a physical NIC that has no untagged VNIC, so its "
                      "interface cannot be told by its MAC address")
    return {"vlan": own["vlan-tag"], "parent_mac": parent["mac-address"].lower()}


def start_attaching(request: Request, cli: Cli, instance: Json, subnet: str) -> None:
    nic_index = nic_index_for(cli, instance)
    try:
        cli.once("compute instance attach-vnic", "--instance-id", instance["id"], "--subnet-id",
                 subnet, "--nic-index", str(nic_index), "--assign-public-ip", "false",
                 "--vnic-display-name", request.campaign(), "--freeform-tags", request.tags())
    except ServiceError as error:
        if error.code == "LimitExceeded":
            raise Failure(f"{error}; detach a VNIC, or name the subnet of one it has") from None
        raise


def find_or_attach(request: Request, cli: Cli, instance: Json,
                   subnet: str) -> Tuple[Json, List[Json]]:
    """The VNIC, and all that is attached to the instance."""
    change = Change(cli, lambda: start_attaching(request, cli, instance, subnet))
    for _ in itertools.islice(cli.polls("the new VNIC to be listed"), LOOKS_MAX):
        attachments = settled_attachments(cli, [instance])
        vnic = secondary_in(request, cli, attachments, subnet)
        if vnic:
            return vnic, attachments
        change.ask()
    raise Failure("OCI took the request for a VNIC, but attached none; is the subnet full?")


def attach(request: Request) -> Json:
    ocid, subnet_id = request.ocid("id", "instance"), request.ocid("subnet", "subnet")
    cli = Cli(request.options, ocid)
    instance = cli.get("compute instance get", "--instance-id", ocid)
    if state_of(instance) != "RUNNING":
        raise Failure(f"it is {state_of(instance)}, not RUNNING")
    subnet = cli.get("network subnet get", "--subnet-id", subnet_id)
    vnic, attachments = find_or_attach(request, cli, instance, subnet_id)
    return {"vnic": vnic["id"], "mac": vnic["mac-address"].lower(), "created": request.made(vnic),
            **network_of(vnic, subnet),
            **(vlan_of(cli, vnic, attachments) if is_bare_metal(instance) else {})}


def detach(request: Request) -> Json:
    ocid, vnic_id = request.ocid("id", "instance"), request.ocid("vnic", "vnic")
    cli = Cli(request.options, ocid)
    vnic = cli.find("network vnic get", "--vnic-id", vnic_id)
    if vnic and not request.made(vnic):
        raise Failure(f"{vnic_id} does not carry this campaign's tag, so it stays")
    instance = cli.find("compute instance get", "--instance-id", ocid)
    if not instance and not vnic:
        prove_instance_gone(cli, ocid)
        return {}  # A VNIC goes with its instance.
    if not instance:
        raise Failure("the instance is unknown, or not permitted")
    flags = "--vnic-id", vnic_id, "--compartment-id", instance["compartment-id"], "--force"
    change = Change(cli, lambda: cli.once("compute instance detach-vnic", *flags))
    # The CLI's own wait can fail and still exit 0, so only the list is believed.
    for _ in cli.polls(f"{vnic_id} to be detached"):
        rows = [row for row in attachments_of(cli, [instance]) if row["vnic-id"] == vnic_id]
        if not rows:
            break
        if not vnic and attached(rows):
            raise Failure(f"{vnic_id} is attached, but its tags may not be read, so it stays")
        if attached(rows):
            change.ask()
    return {}


class Listing:
    """The campaign's VNICs, and the instances of which it cannot be told whether they have one."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.vnics: List[Json] = []
        self.unseen: Dict[str, str] = {}  # the cause, by instance

    def look_at(self, cli: Cli, instances: List[Json]) -> None:
        for some in by_compartment(instances).values():
            rows = settled_attachments(cli, some)
            vnics = vnics_of(cli, rows)
            for row in rows:
                if row["vnic-id"] not in vnics:
                    self.unseen[row["instance-id"]] = f"{row['vnic-id']} may not be read"
                elif self.request.made(vnics[row["vnic-id"]]):
                    self.vnics.append({"id": row["instance-id"], "vnic": row["vnic-id"]})

    def look_up(self, cli: Cli, ids: List[str]) -> None:
        found = find_instances(cli, ids)
        for each in found.values():
            if isinstance(each, ServiceError) and each.status != 404:
                raise each
        missing = [ocid for ocid, each in found.items() if isinstance(each, Failure)]
        try:
            if missing:  # Those that a list of the compartment holds are not missing.
                prove_instance_gone(cli, missing[0])
        except Failure as failure:
            if len(missing) == len(ids):
                raise
            self.unseen.update({ocid: str(failure).replace(missing[0], ocid) for ocid in missing})
        self.look_at(cli, [each for each in found.values()
                           if not isinstance(each, Failure) and not is_gone(each)])


def tagged(request: Request) -> Json:
    """On the instances of "ids", or without that key, on all that the user may see."""
    listing = Listing(request)
    for ids in by_region(request, [each for each in request.ids() if kind_of(each) == "instance"]):
        listing.look_up(Cli(request.options, ids[0]), ids)
    if "ids" not in request.body:
        cli = Cli(request.options, "")
        listing.look_at(cli, every_instance(cli))
    return {"vnics": listing.vnics, **({"unseen": listing.unseen} if listing.unseen else {})}
