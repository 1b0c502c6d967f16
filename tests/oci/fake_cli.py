"""What Oracle's CLI does with each command that the provider uses, without its seconds to start."""
import json
import re

from cloud import Refusal

READS = {
    "compute instance get": "instances/{instanceId}",
    "compute instance list": "instances",
    "compute shape list": "shapes",
    "compute vnic-attachment list": "vnicAttachments",
    "compute compute-cluster get": "computeClusters/{computeClusterId}",
    "compute capacity-topology list": "computeCapacityTopologies",
    "compute capacity-topology bare-metal-host list":
        "computeCapacityTopologies/{capacityTopologyId}/computeBareMetalHosts",
    "compute-management cluster-network get": "clusterNetworks/{clusterNetworkId}",
    "compute-management cluster-network list": "clusterNetworks",
    "compute-management cluster-network list-instances":
        "clusterNetworks/{clusterNetworkId}/instances",
    "compute-management instance-pool get": "instancePools/{instancePoolId}",
    "compute-management instance-pool list-instances": "instancePools/{instancePoolId}/instances",
    "compute-management instance-configuration get":
        "instanceConfigurations/{instanceConfigurationId}",
    "iam availability-domain list": "availabilityDomains",
    "network private-ip list": "privateIps",
    "network subnet get": "subnets/{subnetId}",
    "network vnic get": "vnics/{vnicId}",
}
GLOBAL = ("output", "region", "profile", "auth", "endpoint", "configFile", "all", "force")


def parse(arguments):
    """The command, and its flags under their names in the API."""
    first = next(i for i, word in enumerate(arguments) if word.startswith("--"))
    flags, rest = {}, list(arguments[first:])
    while rest:
        name = re.sub("-(.)", lambda match: match.group(1).upper(), rest.pop(0)[2:])
        flags[name] = True if name in ("all", "force") else rest.pop(0)
    return " ".join(arguments[:first]), flags


def dashed(value):
    if isinstance(value, list):
        return [dashed(item) for item in value]
    if isinstance(value, dict):
        return {re.sub("[A-Z]", lambda match: "-" + match.group().lower(), key): dashed(item)
                for key, item in value.items()}
    return value


def read(cloud, route, flags):
    path = route.format(**flags).split("/")
    query = {key: value for key, value in flags.items() if key not in GLOBAL
             and "{" + key + "}" not in route}
    data, page = cloud.request("GET", path, query)
    while page and flags.get("all"):
        more, page = cloud.request("GET", path, {**query, "page": page})
        data = data + more if isinstance(data, list) else {"items": data["items"] + more["items"]}
    return data, page


def carry_out(cloud, command, flags):
    verb = command.split()[-1]
    if command in READS:
        return read(cloud, READS[command], flags)
    if verb == "list-vnics":
        return [cloud.request("GET", ["vnics", row["vnicId"]], {})[0]
                for row in read(cloud, "vnicAttachments", flags)[0]
                if row["lifecycleState"] == "ATTACHED"], None
    if verb == "structured-search":
        return cloud.request("POST", ["resources"], flags)
    if verb == "attach-vnic":
        cloud.request("POST", ["vnicAttachments"], {}, {
            "instanceId": flags["instanceId"], "nicIndex": int(flags["nicIndex"]),
            "createVnicDetails": {"subnetId": flags["subnetId"],
                                  "assignPublicIp": json.loads(flags["assignPublicIp"]),
                                  "freeformTags": json.loads(flags["freeformTags"])}})
        return None, None
    if verb == "create":
        return cloud.request("POST", ["clusterNetworks"], {}, {
            key: json.loads(value) if value[0] in "[{" else value for key, value in flags.items()})
    assert verb in ("detach-vnic", "terminate") and flags["force"]
    if verb == "terminate":
        return cloud.request("DELETE", ["clusterNetworks", flags["clusterNetworkId"]], {})
    return cloud.request(
        "DELETE", ["vnicAttachments", read(cloud, "vnicAttachments", flags)[0][0]["id"]], {})


def answer(cloud, arguments):
    """The exit status, and the output: standard error if it failed."""
    command, flags = parse(arguments)
    try:
        data, page = carry_out(cloud, command, flags)
    except Refusal as refusal:
        return 1, "ServiceError:\n" + json.dumps(
            {"status": refusal.status, "code": refusal.code, "message": str(refusal),
             "operation_name": command})
    reply = {"data": dashed(data), **({"opc-next-page": page} if page else {})}
    return 0, json.dumps(reply) if data else ""
