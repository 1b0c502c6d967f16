"""The provider protocol: a verb and one JSON object in, one JSON object out."""
import json
import sys
from typing import Callable, Dict, List

from . import leases, resolve, vnics
from .request import Failure, Json, NothingMade, Request


def list_made(request: Request) -> Json:
    return {**vnics.tagged(request), "leases": leases.tagged(request)}


VERBS: Dict[str, Callable[[Request], Json]] = {
    "resolve": resolve.resolve,
    "attach": vnics.attach,
    "detach": vnics.detach,
    "launch": leases.launch,
    "release": leases.release,
    "list": list_made,
}


def main(arguments: List[str]) -> int:
    if len(arguments) != 1 or arguments[0] not in VERBS:
        print(f"usage: oci {'|'.join(VERBS)} <REQUEST.json\n"
              "This is railcheck's provider; Oracle's CLI has the same name.", file=sys.stderr)
        return 2
    try:
        reply = VERBS[arguments[0]](Request.parse(sys.stdin.buffer.read()))
    except Failure as failure:
        print(failure, file=sys.stderr)
        if isinstance(failure, NothingMade):
            print(json.dumps({"made": False}))
        return 1
    print(json.dumps(reply))
    return 0
