"""What railcheck asks for, checked before any of it reaches a command line."""
import json
import re
from typing import Any, Dict, List, Optional

Json = Dict[str, Any]

TAG_KEY = "railcheck-campaign"
OCID = re.compile(r"ocid1\.([a-z0-9]+)\.[a-z0-9]+\.([a-z0-9-]*)\.[a-z0-9.-]{1,200}", re.IGNORECASE)
TEXT = r"[^-\x00-\x1f][^\x00-\x1f]*"
SECONDS = r"\d{1,5}(\.\d+)?"

# Each option: the pattern of its values, and that in words.
OPTIONS = {
    "profile": (TEXT, "a profile of the CLI"),
    "config-file": (TEXT, "a file"),
    "region": (r"[a-zA-Z][\w-]*", "a region"),
    "auth": (r"[a-z_]+", "a way to authenticate, such as instance_principal"),
    "endpoint": (r"https?://\S+", "a URL"),
    "compartment": (OCID.pattern, "an OCID"),
    "address": ("private|public", "private or public"),
    "topology": ("none|" + OCID.pattern, "an OCID or none"),
    "group": ("local-block|network-block|hpc-island", "local-block, network-block or hpc-island"),
    "nic-index": (r"\d", "a physical NIC's number"),
    "instance-configuration": (OCID.pattern, "an OCID"),
    "availability-domain": (TEXT, "an availability domain"),
    "subnet": (OCID.pattern, "an OCID"),
    "poll": (SECONDS, "a number of seconds"),
    "wait": (SECONDS, "a number of seconds"),
}


class Failure(Exception):
    """Its text is for a person."""


class NothingMade(Failure):
    """The call failed before it asked for anything."""


def kind_of(ocid: str) -> Optional[str]:
    """Such as "instance"; None for what is not an OCID."""
    match = OCID.fullmatch(ocid)
    return match.group(1) if match else None


def region_of(ocid: str) -> str:
    match = OCID.fullmatch(ocid)
    return match.group(2) if match else ""


def checked_options(given: Any) -> Dict[str, str]:
    if not isinstance(given, dict):
        raise Failure('"options" is not an object')
    options = {key.replace("_", "-"): str(value) for key, value in given.items()}
    for key, value in options.items():
        if key not in OPTIONS:
            raise Failure(f"the oci provider has no option {key!r}; it has {', '.join(OPTIONS)}")
        if not re.fullmatch(OPTIONS[key][0], value):
            raise Failure(f"the option {key}: {value!r} is not {OPTIONS[key][1]}")
    return options


class Request:
    def __init__(self, body: Json) -> None:
        self.body = body
        self.options = checked_options(body.get("options") or {})

    @staticmethod
    def parse(text: bytes) -> "Request":
        try:
            body = json.loads(text)
        except ValueError as problem:
            raise Failure(f"the request is not JSON: {problem}") from None
        if not isinstance(body, dict):
            raise Failure("the request is not a JSON object")
        return Request(body)

    def ocid(self, key: str, kind: str) -> str:
        value = self.body.get(key)
        if not isinstance(value, str) or kind_of(value) != kind:
            raise Failure(f"{key} {value!r} is not an OCID that starts with ocid1.{kind}.")
        return value

    def ids(self) -> List[str]:
        """Without repeats."""
        ids = self.body.get("ids", [])
        if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
            raise Failure('"ids" is not a list of strings')
        return list(dict.fromkeys(ids))

    def campaign(self) -> str:
        tag = self.body.get("campaign")
        if not isinstance(tag, str) or not re.fullmatch(r"\w[\w.-]{0,199}", tag):
            raise Failure(f"the campaign's tag {tag!r} is not a word")
        return tag

    def tags(self) -> str:
        """For --freeform-tags."""
        return json.dumps({TAG_KEY: self.campaign()})

    def made(self, resource: Json) -> bool:
        """Whether a resource carries this campaign's tag."""
        return bool((resource.get("freeform-tags") or {}).get(TAG_KEY) == self.campaign())
