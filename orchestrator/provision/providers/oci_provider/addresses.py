"""The VNICs of instances, and the addresses to log in at."""
from typing import Dict, List, Optional, Union

from .cli import Cli, ServiceError, side_by_side, state_of
from .instances import is_bare_metal
from .request import Failure, Json

FEW = 4  # Up to so many VNICs are asked for one by one.

Addresses = Dict[str, Union[str, Failure]]


def attachments_of(cli: Cli, instances: List[Json]) -> List[Json]:
    """Of instances in one compartment. The service also lists those that are long detached."""
    ids = {instance["id"] for instance in instances}
    only = ["--instance-id", instances[0]["id"]] if len(ids) == 1 else []
    rows = cli.rows("compute vnic-attachment list", "--compartment-id",
                    instances[0]["compartment-id"], *only)
    return [row for row in rows if row["instance-id"] in ids and state_of(row) != "DETACHED"]


def attached(attachments: List[Json]) -> List[Json]:
    return [row for row in attachments if state_of(row) == "ATTACHED"]


def vnics_of(cli: Cli, attachments: List[Json]) -> Dict[str, Json]:
    """By ID, for attachments of one compartment. One that has just gone is left out."""
    ids = [row["vnic-id"] for row in attachments]
    if len(ids) > FEW:
        rows = cli.rows("compute instance list-vnics", "--compartment-id",
                        attachments[0]["compartment-id"])
        return {row["id"]: row for row in rows}
    vnics = {}
    for vnic in side_by_side(lambda each: cli.find("network vnic get", "--vnic-id", each), ids):
        if isinstance(vnic, ServiceError):
            raise vnic
        if vnic:
            vnics[vnic["id"]] = vnic
    return vnics


def untagged_on(nic_index: int, attachments: List[Json]) -> List[Json]:
    """On bare metal, the first VNIC of a physical NIC has no VLAN tag, and gives it its MAC."""
    return [row for row in attachments
            if (row.get("nic-index") or 0) == nic_index and not row.get("vlan-tag")]


def plain_primary(instance: Json, attachments: List[Json]) -> Optional[Json]:
    """An attachment does not say whether it is the primary one, but mostly only one can be."""
    if is_bare_metal(instance) and len(attachments) > 1:
        attachments = untagged_on(0, attachments)
    return attachments[0] if len(attachments) == 1 else None


def private_addresses(cli: Cli, primaries: List[Json]) -> Addresses:
    """By subnet, which takes a request a page where list-vnics takes one a VNIC."""
    instance_of = {row["vnic-id"]: row["instance-id"] for row in primaries}
    subnets = sorted({row["subnet-id"] for row in primaries if row.get("subnet-id")})
    lists = side_by_side(lambda each: cli.rows("network private-ip list", "--subnet-id", each),
                         subnets)
    return {instance_of[row["vnic-id"]]: row["ip-address"]
            for rows in lists if not isinstance(rows, ServiceError)
            for row in rows if row.get("is-primary") and row.get("vnic-id") in instance_of}


def address_of(vnics: List[Json], kind: str) -> Union[str, Failure]:
    primary = next((vnic for vnic in vnics if vnic.get("is-primary")), None)
    if not primary:
        return Failure("its primary VNIC is not attached, or may not be read")
    if not primary.get(kind + "-ip"):
        other = "private" if kind == "public" else "public"
        return Failure(f"it has no {kind} IPv4 address; try the option address={other}")
    return str(primary[kind + "-ip"])


def addresses_of(cli: Cli, instances: List[Json]) -> Addresses:
    """For each of some instances in one compartment."""
    kind = cli.options.get("address", "private")
    own: Dict[str, List[Json]] = {instance["id"]: [] for instance in instances}
    for row in attached(attachments_of(cli, instances)):
        own[row["instance-id"]].append(row)
    found: Addresses = {}
    if kind == "private" and len(instances) > FEW:
        primaries = (plain_primary(instance, own[instance["id"]]) for instance in instances)
        found = private_addresses(cli, [row for row in primaries if row])
    rest = [ocid for ocid in own if ocid not in found]
    try:
        vnics = vnics_of(cli, [row for ocid in rest for row in own[ocid]])
    except ServiceError as error:
        return {**found, **dict.fromkeys(rest, error)}
    for ocid in rest:
        found[ocid] = address_of([vnics.get(row["vnic-id"], {}) for row in own[ocid]], kind)
    return found
