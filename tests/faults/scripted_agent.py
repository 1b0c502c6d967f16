"""An agent that speaks the protocol for a made-up node, and misbehaves on cue."""
import json
import select
import socket
import threading
from dataclasses import dataclass
from typing import Callable, Optional

AGENT = b"all that is uploaded\n"
HEARTBEAT = {"kind": "heartbeat", "id": 0, "body": {}}


@dataclass
class Cue:
    """At a node's n-th request (of one kind, if given), `act(agent, reply)` answers instead."""
    node: str
    act: Callable
    nth: int = 1
    kind: Optional[str] = None
    fired: bool = False

    def __str__(self):
        return f"{self.act.__name__} by {self.node} at {self.kind or 'request'} {self.nth}"


def greeting(program):
    total = 0xcbf29ce484222325
    for byte in program:
        total = (total ^ byte) * 0x100000001b3 % 2 ** 64
    return f"railcheck-agent ready {len(program)} {total:016x}\n".encode()


def encode(message):
    return json.dumps(message).encode() + b"\n"


class ScriptedAgent(threading.Thread):
    """Serves one login. Like a real agent, it ends when its input does."""

    def __init__(self, node, connection, cues):
        super().__init__(daemon=True)
        self.node = node
        self.connection = connection
        self.cues = [cue for cue in cues if cue.node == node.name]
        self.asked = []
        self.beats = self.answers = True
        self.error = None

    def send(self, message):
        self.connection.sendall(message if isinstance(message, bytes) else encode(message))

    def hang_up(self):
        self.connection.shutdown(socket.SHUT_RDWR)

    def lines(self):
        rest = b""
        while True:
            if not select.select([self.connection], [], [], 1)[0]:
                if self.beats:
                    self.send(HEARTBEAT)
                continue
            chunk = self.connection.recv(65536)
            if not chunk:
                return
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines

    def take(self, request):
        reply = self.node.answer(request)
        self.asked.append(request["kind"])
        for cue in self.cues:
            count = self.asked.count(cue.kind) if cue.kind else len(self.asked)
            if not cue.fired and count == cue.nth:
                cue.fired = True
                return cue.act(self, reply)
        return self.send(reply)

    def converse(self):
        self.send(b"railcheck-bootstrap: send x86_64\n")
        self.send(greeting(self.connection.recv(len(AGENT), socket.MSG_WAITALL)))
        for request in map(json.loads, self.lines()):
            if request["kind"] != "heartbeat" and self.answers:
                self.take(request)

    def run(self):
        try:
            self.converse()
        except ConnectionError:
            pass
        except Exception as error:  # The rig raises it in the test's own thread.
            self.error = error
        finally:
            self.connection.close()
