"""Reads nextpnr's report."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_RESOURCES = {"TRELLIS_COMB": "LUT4", "TRELLIS_FF": "Flip-flops", "DP16KD": "EBR"}


@dataclass(frozen=True)
class Clock:
    net: str
    wanted_mhz: float
    achieved_mhz: float


@dataclass(frozen=True)
class Crossing:
    cell: str  # Where it ends.
    from_flip_flop: bool


def _clock_of(event: str) -> str | None:
    """None for a pin."""
    return event.partition(" ")[2] or None


def _readable(name: str) -> str:
    """Drops the chain of primitives that Yosys appends to the nearest name from the RTL."""
    return re.split(r"_(?:LUT4|CCU2C|TRELLIS_|DP16KD|PDPW16KD|PFUMX|MULT18)|\$", name)[0] or name


def _declaration(sources: list[str]) -> str:
    place = re.search(r"rtl/[^:]+:\d+", " ".join(sources))
    return f"  ({place[0]})" if place else ""


class Report:
    def __init__(self, path: Path) -> None:
        self._report: dict[str, Any] = json.loads(path.read_text())

    def used(self, resource: str) -> int:
        return int(self._report["utilization"][resource]["used"])

    def available(self, resource: str) -> int:
        return int(self._report["utilization"][resource]["available"])

    def utilisation(self) -> str:
        return "\n".join(
            f"{label:12}{self.used(kind):7,} of {self.available(kind):6,}"
            f"{self.used(kind) / self.available(kind):7.1%}"
            for kind, label in _RESOURCES.items()
        )

    def shortages(self) -> list[str]:
        return [
            f"it needs {self.used(kind):,} {_RESOURCES.get(kind, kind)}, "
            f"and the part has {self.available(kind):,}"
            for kind in self._report["utilization"]
            if self.used(kind) > self.available(kind)
        ]

    def clocks(self) -> list[Clock]:
        fmax = self._report["fmax"]
        return [Clock(net, fmax[net]["constraint"], fmax[net]["achieved"]) for net in sorted(fmax)]

    def crossing_delays(self) -> dict[tuple[str, str], float]:
        """In nanoseconds, the longest path from each clock to each other one."""
        delays: dict[tuple[str, str], float] = {}
        for path in self._report["critical_paths"]:
            launch, capture = _clock_of(path["from"]), _clock_of(path["to"])
            if launch and capture and launch != capture:
                delay = sum(step["delay"] for step in path["path"])
                delays[launch, capture] = max(delay, delays.get((launch, capture), 0.0))
        return delays

    def crossings(self) -> list[Crossing]:
        """Every input of a register or RAM that another clock's signal reaches."""
        if not self.crossing_delays():
            return []
        found = []
        for net in self._report["detailed_net_timings"]:
            launch = _clock_of(net["event"])
            # A net names only one of the clocks that feed it, but lists an input once for each.
            ends = Counter((e["cell"], e["port"], _clock_of(e["event"])) for e in net["endpoints"])
            found += [
                Crossing(cell, net["port"] == "Q")
                for (cell, _, capture), clocks in ends.items()
                if capture and (clocks > 1 or launch not in (None, capture))
            ]
        return found

    def critical_path(self, clock: Clock) -> str:
        """A line for each net on the path: when its signal arrives, and what that time went on."""
        edge = f"posedge {clock.net}"
        path = next(p for p in self._report["critical_paths"] if p["from"] == p["to"] == edge)
        lines = [f"{'ns':>7}{'logic':>7}{'route':>7}  net"]
        total = logic = 0.0
        for step in path["path"]:
            total += step["delay"]
            if step["type"] != "routing":
                logic += step["delay"]
            elif step["delay"] > 0:  # A carry chain's own links take no time and no line.
                net = _readable(step["net"]) + _declaration(step.get("sources", []))
                lines.append(f"{total:7.2f}{logic:7.2f}{step['delay']:7.2f}  {net}")
                logic = 0.0
        end = path["path"][-1]["to"]
        lines.append(f"{total:7.2f}{logic:7.2f}{'':7}  {_readable(end['cell'])}, pin {end['port']}")
        return "\n".join(lines)

    def latest_endpoints(self, clock: Clock, count: int) -> str:
        """The signals that reach a register or RAM last. A bus counts once."""
        edge = f"posedge {clock.net}"
        arrivals: dict[str, float] = {}
        for net in self._report["detailed_net_timings"]:
            for endpoint in net["endpoints"]:
                if not net["event"] == endpoint["event"] == edge:  # To or from a pin.
                    continue
                name = re.sub(r"(\[\d+\]|\.\d+)+$", "", _readable(endpoint["cell"]))
                arrivals[name] = max(arrivals.get(name, 0.0), *endpoint["delay"])
        latest = sorted(arrivals, key=arrivals.__getitem__, reverse=True)[:count]
        return "\n".join(f"{arrivals[name]:7.2f}  {name}" for name in latest)
