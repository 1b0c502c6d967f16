"""How a port states its state and its rate."""
from typing import NamedTuple

from .error import TwinError
from .parts import Port

# The speeds of a lane in Gb/s, with their names and enum ib_port_speed; and enum ib_port_width.
LANE_SPEEDS = {2.5: ("SDR", 1), 5: ("DDR", 2), 10: ("QDR", 4), 14: ("FDR", 16), 25: ("EDR", 32),
               50: ("HDR", 64), 100: ("NDR", 128), 200: ("XDR", 256)}
WIDTHS = {4: 2, 2: 16, 1: 1, 8: 4}
NDR = 128
STATES = {"active": (4, "ACTIVE"), "init": (2, "INIT"), "down": (1, "DOWN"),
          "disabled": (1, "DOWN")}
NO_LID = 0xffff


class Rate(NamedTuple):
    text: str
    width: int
    speed: int


def stated_gbps(port: Port) -> float:
    if port.state() in ("down", "disabled"):
        return 40 if port.physical.ethernet else 10
    most = port.device.driver["max_reported_gbps"] or port.physical.gbps
    return port.reported_gbps or min(port.physical.gbps, most)


def rate(port: Port) -> Rate:
    """ibv_query_port's old member for the speed has 8 bits, and says NDR for XDR."""
    gbps = stated_gbps(port)
    one_lane = port.physical.ethernet and gbps == 10
    for lanes, width in WIDTHS.items():
        if gbps / lanes in LANE_SPEEDS and (lanes == 1 or not one_lane):
            name, speed = LANE_SPEEDS[gbps / lanes]
            return Rate(f"{gbps:g} Gb/sec ({lanes}X {name})", width, min(speed, NDR))
    raise TwinError(f"no width and speed make {gbps} Gb/s")


def physical_state(port: Port) -> tuple[int, str]:
    if port.state() in ("active", "init"):
        return 5, "LinkUp"
    polls = not port.physical.ethernet and port.state() == "down"
    return (2, "Polling") if polls else (3, "Disabled")


def lid(port: Port) -> int:
    if port.physical.ethernet:
        return 0
    return port.lid or 1 if port.state() == "active" else NO_LID
