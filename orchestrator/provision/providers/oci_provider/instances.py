"""Instance and cluster IDs -> instances, at one CLI start a compartment."""
from typing import Dict, Iterator, List, Optional, Set, Union

from .cli import SIDE_BY_SIDE, Cli, ServiceError, side_by_side, state_of
from .request import Failure, Json, kind_of

Found = Dict[str, Union[Json, Failure]]

# Each kind of cluster: how to get it, how to list its members, and the flag that names it.
CLUSTERS = {
    "clusternetwork": ("compute-management cluster-network get",
                       "compute-management cluster-network list-instances", "--cluster-network-id"),
    "instancepool": ("compute-management instance-pool get",
                     "compute-management instance-pool list-instances", "--instance-pool-id"),
    "computecluster": ("compute compute-cluster get", "compute instance list",
                       "--compute-cluster-id"),
}


def is_gone(resource: Json) -> bool:
    return state_of(resource) in ("TERMINATING", "TERMINATED")


def members(cli: Cli, cluster: str) -> List[Json]:
    get, list_members, flag = CLUSTERS[str(kind_of(cluster))]
    compartment = cli.options.get("compartment") or cli.get(get, flag, cluster)["compartment-id"]
    rows = cli.rows(list_members, flag, cluster, "--compartment-id", compartment)
    return [row for row in rows if not is_gone(row)]


def instances_in(cli: Cli, compartment: str) -> List[Json]:
    return cli.rows("compute instance list", "--compartment-id", compartment)


def search(cli: Cli) -> Iterator[Json]:
    """Every instance that the user may see in the region. This command has no --all."""
    page: List[str] = []
    while True:
        reply = cli.read("search resource structured-search", "--query-text",
                         "query instance resources", "--limit", "1000", *page)
        yield from (reply.get("data") or {}).get("items", [])
        if not reply.get("opc-next-page"):
            return
        page = ["--page", reply["opc-next-page"]]


def every_instance(cli: Cli) -> List[Json]:
    """Of the compartment in the options, or else of the region."""
    if "compartment" in cli.options:
        return instances_in(cli, cli.options["compartment"])
    return [{**row, "id": row["identifier"]} for row in search(cli) if not is_gone(row)]


def prove_gone(cli: Cli, ocid: str, listing: str, compartment: Optional[str]) -> None:
    """OCI also answers 404 to a login that may not look, so the compartment's list must agree."""
    doubt = f"{ocid} is gone, or not permitted"
    if not compartment:
        raise Failure(f"{doubt}; check the profile, or name its compartment in the option "
                      "compartment")
    try:
        rows = cli.rows(listing, "--compartment-id", compartment)
    except ServiceError as error:
        raise Failure(f"{doubt}, and its compartment cannot be listed: {error}; check the "
                      "profile") from None
    if any(row["id"] == ocid and not is_gone(row) for row in rows):
        raise Failure(f"{ocid} is still listed, but may not be read; check the profile")


def prove_instance_gone(cli: Cli, ocid: str) -> None:
    prove_gone(cli, ocid, "compute instance list", cli.options.get("compartment"))


class Finder:
    """An OCID does not say its compartment. One instance does, and then its list has the others."""

    def __init__(self, cli: Cli, ids: List[str]) -> None:
        self.cli = cli
        self.pending = dict.fromkeys(ids)
        self.found: Found = {}
        self.listed: Set[str] = set()
        self.unknown: List[ServiceError] = []

    def settle(self, ocid: str, result: Union[Json, Failure]) -> None:
        if ocid in self.pending:
            del self.pending[ocid]
            self.found[ocid] = result

    def list_compartments(self, compartments: Set[str]) -> None:
        new = sorted(compartments - self.listed) if self.pending else []
        self.listed.update(new)
        for rows in side_by_side(lambda each: instances_in(self.cli, each), new):
            for row in [] if isinstance(rows, ServiceError) else rows:
                self.settle(row["id"], row)

    def get(self, ocid: str) -> Json:
        return self.cli.get("compute instance get", "--instance-id", ocid)

    def get_some(self, count: int) -> None:
        ids = list(self.pending)[:count]
        compartments = set()
        for ocid, result in zip(ids, side_by_side(self.get, ids)):
            self.settle(ocid, result)
            if not isinstance(result, ServiceError):
                compartments.add(result["compartment-id"])
            elif result.status == 404:
                self.unknown.append(result)
        self.list_compartments(compartments)

    def search_for_rest(self) -> None:
        """Many wrong IDs, as under another tenancy's profile, must not cost a start each."""
        try:
            homes = {row["identifier"]: row["compartment-id"] for row in search(self.cli)}
        except ServiceError:
            return
        self.list_compartments({homes[ocid] for ocid in self.pending if ocid in homes})
        for ocid in [ocid for ocid in self.pending if ocid not in homes]:
            self.settle(ocid, self.unknown[0])

    def find(self, compartment: Optional[str]) -> Found:
        searched = False
        self.list_compartments({compartment} if compartment else set())
        self.get_some(1)
        while self.pending:
            if not searched and min(len(self.unknown), len(self.pending)) > SIDE_BY_SIDE:
                searched = True
                self.search_for_rest()
            self.get_some(SIDE_BY_SIDE)
        return self.found


def find_instances(cli: Cli, ids: List[str]) -> Found:
    return Finder(cli, ids).find(cli.options.get("compartment"))


def by_compartment(instances: List[Json]) -> Dict[str, List[Json]]:
    groups: Dict[str, List[Json]] = {}
    for instance in instances:
        groups.setdefault(instance["compartment-id"], []).append(instance)
    return groups


def is_bare_metal(instance: Json) -> bool:
    return str(instance.get("shape")).startswith("BM.")
