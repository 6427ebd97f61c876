"""Places and routes an ECP5 netlist, and reads nextpnr's report."""

import json
import re
from pathlib import Path
from typing import Any

from . import spacers, tools

DEVICE = ["--um5g-85k", "--speed", "8", "--package", "CABGA554"]
CONSTRAINTS = Path("constraints/harness/ecpix5.lpf")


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

    def _core_clock(self) -> str:
        clocks: list[str] = [clock for clock in self._report["fmax"] if "core" in clock]
        if len(clocks) != 1:
            raise tools.FlowError(f"expected one core clock among {list(self._report['fmax'])}")
        return clocks[0]

    def fmax_mhz(self) -> float:
        return float(self._report["fmax"][self._core_clock()]["achieved"])

    def critical_path(self) -> str:
        """A line for each net on the path: when its signal arrives, and what that time went on."""
        edge = f"posedge {self._core_clock()}"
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

    def latest_endpoints(self, count: int) -> str:
        """The signals that reach a register or RAM last. A bus counts once."""
        edge = f"posedge {self._core_clock()}"
        arrivals: dict[str, float] = {}
        for net in self._report["detailed_net_timings"]:
            for endpoint in net["endpoints"]:
                if not net["event"] == endpoint["event"] == edge:  # To or from a pin.
                    continue
                name = re.sub(r"(\[\d+\]|\.\d+)+$", "", _readable(endpoint["cell"]))
                arrivals[name] = max(arrivals.get(name, 0.0), *endpoint["delay"])
        latest = sorted(arrivals, key=arrivals.__getitem__, reverse=True)[:count]
        return "\n".join(f"{arrivals[name]:7.2f}  {name}" for name in latest)


def _run(netlist: Path, options: list[str], log: Path, timeout_s: float) -> None:
    command = [tools.find_nextpnr(), *DEVICE, "--json", str(netlist), "--lpf", str(CONSTRAINTS)]
    tools.run(command + options, log, timeout_s)


def pack(netlist: Path, folder: Path, timeout_s: float) -> Report:
    report = folder / "report.json"
    _run(netlist, ["--pack-only", "--report", str(report)], folder / "pack.log", timeout_s)
    return Report(report)


def place_and_route(
    netlist: Path, top: str, folder: Path, mhz: float, seed: int, timeout_s: float
) -> Report:
    spaced, placed, report = (folder / f"{name}.json" for name in ("spaced", "placed", "report"))
    # The caller judges the timing, once it has shown the critical path.
    shared = ["--freq", str(mhz), "--seed", str(seed), "--timing-allow-fail"]

    spacers.add(netlist, top, spaced)
    placing = ["--placer", "static", "--no-route", "--write", str(placed)]
    _run(spaced, shared + placing, folder / "place.log", timeout_s)
    spacers.remove(placed)

    routing = ["--no-pack", "--no-place", "--router", "router2", "--tmg-ripup"]
    routing += ["--report", str(report), "--detailed-timing-report"]
    _run(placed, shared + routing, folder / "route.log", timeout_s)
    return Report(report)
