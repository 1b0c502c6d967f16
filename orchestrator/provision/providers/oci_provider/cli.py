"""Calls of Oracle's CLI. Each costs seconds of CPU before it sends anything."""
import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Dict, Iterable, Iterator, List, Optional, TypeVar, Union

from .request import Failure, Json, region_of

Item = TypeVar("Item")
Result = TypeVar("Result")

SIDE_BY_SIDE = 8
TRIES = 4
CALL_TIMEOUT_S = 540
PASSED_ON = ("profile", "config-file", "region", "auth", "endpoint")

running = threading.BoundedSemaphore(SIDE_BY_SIDE)


class ServiceError(Failure):
    def __init__(self, report: Json) -> None:
        self.status = int(report.get("status") or 0)
        self.code = str(report.get("code"))
        cause = "unknown, or not permitted" if self.status == 404 else report.get("message")
        super().__init__(f"{report.get('operation_name')}: {cause} ({self.status} {self.code})")

    @property
    def may_pass(self) -> bool:
        return self.status == 429 or self.status >= 500


class Unusable(Failure):
    """No call will work: there is no CLI, no configuration, no network or no login."""


def failure_of(output: str) -> Failure:
    """The CLI prints "ServiceError:" or "RequestException:" and an object, or else plain words."""
    before, brace, rest = output.partition("{")
    try:
        report = json.JSONDecoder().raw_decode(brace + rest)[0]
    except ValueError:
        return Unusable("the oci CLI failed: " + " ".join(output.split())[-400:])
    if not before.rstrip().endswith("ServiceError:"):
        return Unusable(f"the oci CLI failed: {report.get('message')}")
    error = ServiceError(report)
    if error.status == 401:
        return Unusable(f"{error}; check the options profile, auth and region")
    return error


def state_of(resource: Json) -> str:
    """A cluster's list calls it "state", and writes "Running"."""
    return str(resource.get("lifecycle-state") or resource.get("state")).upper()


def side_by_side(work: Callable[[Item], Result],
                 items: Iterable[Item]) -> List[Union[Result, ServiceError]]:
    """In order. What the service refuses for one item is that item's result."""
    def guarded(item: Item) -> Union[Result, ServiceError]:
        try:
            return work(item)
        except ServiceError as error:
            return error

    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return list(pool.map(guarded, items))


class Cli:
    def __init__(self, options: Dict[str, str], about: str) -> None:
        """Without a region among the options, it talks to that of the OCID `about`."""
        self.options = options
        self.poll_s = float(options.get("poll", 5))
        self.wait_s = float(options.get("wait", 3600))
        self.flags = ["--output", "json"]
        for key in PASSED_ON:
            value = options.get(key, region_of(about) if key == "region" else "")
            self.flags += ["--" + key, value] if value else []

    def once(self, command: str, *flags: str) -> Json:
        """For changes: after a failure, the caller must look whether it was made all the same."""
        try:
            with running:
                done = subprocess.run(["oci", *command.split(), *flags, *self.flags],
                                      stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                      stderr=subprocess.PIPE, timeout=CALL_TIMEOUT_S)
        except OSError as problem:
            raise Unusable(f"cannot run oci: {problem.strerror}; install Oracle's OCI CLI, and put "
                           "it on PATH") from None
        except subprocess.TimeoutExpired:
            raise Unusable(f"oci {command} did not end in {CALL_TIMEOUT_S} s") from None
        if done.returncode:
            raise failure_of((done.stdout + done.stderr).decode(errors="replace"))
        try:
            reply = json.loads(done.stdout.strip() or b"{}")  # An empty list prints nothing.
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise Unusable(f"oci {command} printed no JSON object: {done.stdout[:200]!r}")
        return reply

    def back_off(self, error: ServiceError, failures: int) -> None:
        """Raises the error unless it is worth another try."""
        if not error.may_pass or failures >= TRIES:
            raise error
        time.sleep(self.poll_s * 2 ** (failures - 1) * random.uniform(0.5, 1))

    def read(self, command: str, *flags: str) -> Json:
        failures = 0
        while True:
            try:
                return self.once(command, *flags)
            except ServiceError as error:
                failures += 1
                self.back_off(error, failures)

    def get(self, command: str, *flags: str) -> Json:
        data = self.read(command, *flags).get("data")
        if not isinstance(data, dict):
            raise Unusable(f"oci {command} printed no data")
        return data

    def find(self, command: str, *flags: str) -> Optional[Json]:
        """As get, with None for 404."""
        try:
            return self.get(command, *flags)
        except ServiceError as error:
            if error.status == 404:
                return None
            raise

    def rows(self, command: str, *flags: str) -> List[Json]:
        data: Any = self.read(command, *flags, "--all").get("data") or []
        return list(data["items"] if isinstance(data, dict) else data)

    def polls(self, awaited: str) -> Iterator[None]:
        """Yields at once, then after each pause. It fails at the deadline."""
        deadline = time.monotonic() + self.wait_s
        yield
        while time.monotonic() < deadline:
            time.sleep(self.poll_s)
            yield
        raise Failure(f"waited {self.wait_s:g} s for {awaited}; the option wait sets that")


class Change:
    """A request that is sent again only after its caller has looked, and found it not made."""

    def __init__(self, cli: Cli, send: Callable[[], object]) -> None:
        self.cli, self.send = cli, send
        self.taken, self.failures = False, 0

    def ask(self) -> None:
        try:
            if not self.taken:
                self.send()
            self.taken = True
        except ServiceError as error:
            if error.status != 409:  # The resource is busy, which the caller's polls outlast.
                self.failures += 1
                self.cli.back_off(error, self.failures)
