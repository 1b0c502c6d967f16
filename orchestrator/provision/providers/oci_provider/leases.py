"""The verbs `launch` and `release`. A lease is a cluster network, so its nodes share a fabric."""
import json
from typing import List, Optional

from .cli import Change, Cli, ServiceError, state_of
from .instances import is_gone, prove_gone
from .request import Failure, Json, NothingMade, Request
from .resolve import resolve_in

NETWORKS = "compute-management cluster-network "


def configuration_of(cli: Cli) -> Json:
    return cli.get("compute-management instance-configuration get", "--instance-configuration-id",
                   cli.options["instance-configuration"])


def compartment_of(cli: Cli) -> Optional[str]:
    """Where `launch` puts its cluster network, as far as the options tell."""
    if "compartment" in cli.options or "instance-configuration" not in cli.options:
        return cli.options.get("compartment")
    try:
        return str(configuration_of(cli)["compartment-id"])
    except ServiceError as error:
        raise Failure(f"the compartment of the launched nodes is not known: {error}; check the "
                      "profile, or give the option compartment") from None


def tagged_in(request: Request, cli: Cli, compartment: str) -> List[str]:
    rows = cli.rows(NETWORKS + "list", "--compartment-id", compartment)
    return [row["id"] for row in rows if request.made(row) and not is_gone(row)]


class Launcher:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.source = request.options["instance-configuration"]
        self.cli = Cli(request.options, self.source)
        try:
            self.configuration = configuration_of(self.cli)
        except Failure as failure:
            raise NothingMade(str(failure)) from None
        self.compartment = request.options.get("compartment", self.configuration["compartment-id"])

    def placement(self) -> Json:
        details = (self.configuration.get("instance-details") or {}).get("launch-details") or {}
        given = {"availability-domain": details.get("availability-domain"),
                 "subnet": (details.get("create-vnic-details") or {}).get("subnet-id"),
                 **self.request.options}
        for key in ("availability-domain", "subnet"):
            if not given[key]:
                raise Failure(f"the instance configuration names no {key}; give the option {key}")
        return {"availabilityDomain": given["availability-domain"],
                "primaryVnicSubnets": {"subnetId": given["subnet"]}}

    def create(self, count: int) -> str:
        pools = [{"instanceConfigurationId": self.source, "size": count}]
        reply = self.cli.once(NETWORKS + "create", "--compartment-id", self.compartment,
                              "--instance-pools", json.dumps(pools),
                              "--placement-configuration", json.dumps(self.placement()),
                              "--display-name", self.request.campaign(),
                              "--freeform-tags", self.request.tags())
        return str(reply["data"]["id"])

    def lease(self, count: int) -> str:
        """That of an earlier call, or a new one."""
        failures = 0
        while True:
            earlier = tagged_in(self.request, self.cli, self.compartment)
            try:
                return earlier[0] if earlier else self.create(count)
            except ServiceError as error:
                failures += 1
                self.cli.back_off(error, failures)


def launch(request: Request) -> Json:
    count = request.body.get("count")
    if not isinstance(count, int) or count < 1:
        raise Failure(f"count {count!r} is not a number of nodes")
    if "instance-configuration" not in request.options:
        raise Failure("to launch nodes, give --provider-option instance-configuration=OCID")
    launcher = Launcher(request)
    cli, lease = launcher.cli, launcher.lease(count)
    for _ in cli.polls(f"{lease} to run"):
        state = state_of(cli.get(NETWORKS + "get", "--cluster-network-id", lease))
        if state == "RUNNING":
            break
        if state not in ("PROVISIONING", "SCALING", "STARTING"):
            raise Failure(f"{lease} is {state}; its work requests say why, often lack of capacity")
    return {"lease": lease, "nodes": resolve_in(cli, [lease])[lease]}


def release(request: Request) -> Json:
    lease = request.ocid("lease", "clusternetwork")
    cli = Cli(request.options, lease)
    change = Change(
        cli, lambda: cli.once(NETWORKS + "terminate", "--cluster-network-id", lease, "--force"))
    for _ in cli.polls(f"{lease} to start terminating"):
        network = cli.find(NETWORKS + "get", "--cluster-network-id", lease)
        if not network:
            prove_gone(cli, lease, NETWORKS + "list", compartment_of(cli))
        if not network or is_gone(network):
            break
        if not request.made(network):
            raise Failure(f"{lease} does not carry this campaign's tag, so it stays")
        change.ask()
    return {}


def tagged(request: Request) -> List[str]:
    if "instance-configuration" not in request.options:
        return []
    cli = Cli(request.options, request.options["instance-configuration"])
    return tagged_in(request, cli, str(compartment_of(cli)))
