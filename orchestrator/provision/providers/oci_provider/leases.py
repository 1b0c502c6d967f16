"""The verbs `launch` and `release`. A lease is a cluster network, so its nodes share a fabric."""
import json
from typing import List

from .cli import Change, Cli, ServiceError, state_of
from .instances import believe_gone, is_gone
from .request import Failure, Json, Request
from .resolve import resolve_in

NETWORKS = "compute-management cluster-network "


class Launcher:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.source = request.options["instance-configuration"]
        self.cli = Cli(request.options, self.source)
        self.configuration = self.cli.get("compute-management instance-configuration get",
                                          "--instance-configuration-id", self.source)
        self.compartment = request.options.get("compartment", self.configuration["compartment-id"])

    def tagged(self) -> List[str]:
        rows = self.cli.rows(NETWORKS + "list", "--compartment-id", self.compartment)
        return [row["id"] for row in rows if self.request.made(row) and not is_gone(row)]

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
            earlier = self.tagged()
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
            believe_gone(cli, lease)
        if not network or is_gone(network):
            break
        if not request.made(network):
            raise Failure(f"{lease} does not carry this campaign's tag, so it stays")
        change.ask()
    return {}


def tagged(request: Request) -> List[str]:
    if "instance-configuration" not in request.options:
        return []
    try:
        launcher = Launcher(request)
    except ServiceError as error:
        if error.status == 404:  # Then `launch` failed in the same place, and made nothing.
            return []
        raise
    return launcher.tagged()
