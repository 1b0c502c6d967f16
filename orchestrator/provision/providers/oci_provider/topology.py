"""Switch groups, from the capacity topologies that tenancies with dedicated hosts have."""
import sys
from typing import Dict, List

from .cli import Cli, ServiceError, side_by_side, state_of
from .instances import is_bare_metal
from .request import Failure, Json


def topologies(cli: Cli, instances: List[Json]) -> List[str]:
    """Those in the instances' compartments or at the root, as far as the user may see them."""
    compartments = {instance["compartment-id"] for instance in instances}
    # The one call that names the tenancy under every way to authenticate.
    compartments.update(row["compartment-id"] for row in cli.rows("iam availability-domain list"))
    lists = side_by_side(
        lambda each: cli.rows("compute capacity-topology list", "--compartment-id", each),
        sorted(compartments))
    return [row["id"] for rows in lists if not isinstance(rows, ServiceError)
            for row in rows if state_of(row) != "DELETED"]


def groups_in(cli: Cli, ids: List[str]) -> Dict[str, str]:
    key = f"compute-{cli.options.get('group', 'local-block')}-id"
    return {host["instance-id"]: host[key] for ocid in ids
            for host in cli.rows("compute capacity-topology bare-metal-host list",
                                 "--capacity-topology-id", ocid)
            if host.get("instance-id") and host.get(key)}


def groups_of(cli: Cli, instances: List[Json]) -> Dict[str, str]:
    """By instance ID. Nodes can be tested without groups, so only a named topology must be read."""
    named = cli.options.get("topology")
    if named == "none" or not any(is_bare_metal(instance) for instance in instances):
        return {}
    try:
        return groups_in(cli, [named] if named else topologies(cli, instances))
    except Failure as failure:
        if named:
            raise Failure(f"the option topology: {failure}") from None
        print(f"switch groups are not known: {failure}", file=sys.stderr)
        return {}
