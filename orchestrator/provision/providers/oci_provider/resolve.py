"""The verb `resolve`: IDs -> nodes. An ID that fails costs only itself."""
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, List, Union

from .addresses import Addresses, addresses_of
from .cli import Cli, ServiceError, Unusable, side_by_side, state_of
from .instances import CLUSTERS, by_compartment, find_instances, members
from .request import Failure, Json, Request, kind_of, region_of
from .topology import groups_of

Instances = Dict[str, Union[List[Json], Failure]]


def by_region(request: Request, ids: List[str]) -> List[List[str]]:
    regions: Dict[str, List[str]] = {}
    for ocid in ids:
        regions.setdefault(request.options.get("region", region_of(ocid)), []).append(ocid)
    return list(regions.values())


def instances_of(cli: Cli, ids: List[str]) -> Instances:
    clusters = [ocid for ocid in ids if kind_of(ocid) != "instance"]
    result: Instances = {}
    for ocid, rows in zip(clusters, side_by_side(lambda each: members(cli, each), clusters)):
        result[ocid] = rows or Failure("it has no instances")
    for ocid, found in find_instances(cli, [each for each in ids if each not in result]).items():
        result[ocid] = found if isinstance(found, Failure) else [found]
    return result


def all_addresses(cli: Cli, instances: List[Json]) -> Addresses:
    addresses: Addresses = {}
    compartments = list(by_compartment(instances).values())
    for some, found in zip(compartments,
                           side_by_side(lambda each: addresses_of(cli, each), compartments)):
        if isinstance(found, ServiceError):
            found = dict.fromkeys((instance["id"] for instance in some), found)
        addresses.update(found)
    return addresses


def node_of(instance: Json, asked: str, addresses: Addresses, groups: Dict[str, str]) -> Json:
    ocid = instance["id"]
    address = addresses.get(ocid) or Failure(f"it is {state_of(instance)}, not RUNNING")
    node = {"id": ocid,
            "error" if isinstance(address, Failure) else "address": str(address),
            "name": instance.get("display-name"),
            "shape": instance.get("shape"),
            "image": instance.get("image-id"),
            "group": groups.get(ocid),
            "cluster": asked if asked != ocid else None}
    return {key: value for key, value in node.items() if value}


def resolve_in(cli: Cli, ids: List[str]) -> Dict[str, List[Json]]:
    """The nodes of each of some IDs in one region."""
    found = instances_of(cli, ids)
    running = [instance for some in found.values() if not isinstance(some, Failure)
               for instance in some if state_of(instance) == "RUNNING"]
    with ThreadPoolExecutor(1) as pool:
        groups = pool.submit(groups_of, cli, running)
        addresses = all_addresses(cli, running)
    return {ocid: [{"id": ocid, "error": str(some)}] if isinstance(some, Failure) else
            [node_of(instance, ocid, addresses, groups.result()) for instance in some]
            for ocid, some in found.items()}


def resolve(request: Request) -> Json:
    ids = request.ids()
    regions = by_region(request, [ocid for ocid in ids if kind_of(ocid) in ("instance", *CLUSTERS)])
    nodes: Dict[str, List[Json]] = {}
    unusable = 0
    for some in regions:
        try:
            nodes.update(resolve_in(Cli(request.options, some[0]), some))
        except Unusable as failure:
            unusable += 1
            if unusable == len(regions):
                raise
            nodes.update({ocid: [{"id": ocid, "error": str(failure)}] for ocid in some})
    other = "it is not the OCID of an instance, cluster network, instance pool or compute cluster"
    return {"nodes": [node for ocid in ids
                      for node in nodes.get(ocid, [{"id": ocid, "error": other}])]}
