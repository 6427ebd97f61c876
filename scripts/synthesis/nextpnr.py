"""Places and routes an ECP5 netlist."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from . import block_rams, spacers, tools
from .report import Report


@dataclass(frozen=True)
class Job:
    netlist: Path
    top: str
    part: list[str]
    pins: Path
    seed: int
    timeout_s: float

    def run(self, step: str, netlist: Path, options: list[str]) -> Report:
        report = self.netlist.with_name("report.json")
        command = [tools.find_nextpnr(), *self.part, "--json", str(netlist), *options]
        command += ["--lpf", str(self.pins), "--seed", str(self.seed), "--report", str(report)]
        # timing.py judges, once it has shown the critical path.
        command.append("--timing-allow-fail")
        tools.run(command, self.netlist.with_name(f"{step}.log"), self.timeout_s)
        return Report(report)


def pack(job: Job) -> Report:
    return job.run("pack", job.netlist, ["--pack-only"])


def _place(job: Job, placed: Path) -> None:
    on_85f = any(option.endswith("85k") for option in job.part)
    design = json.loads(job.netlist.read_text())
    if on_85f:
        spacers.add(design["modules"][job.top]["cells"])
        block_rams.pin(design["modules"][job.top]["cells"])
    prepared = placed.with_name("prepared.json")
    prepared.write_text(json.dumps(design))

    job.run("place", prepared, ["--placer", "static", "--no-route", "--write", str(placed)])

    design = json.loads(placed.read_text())
    (module,) = design["modules"].values()
    if on_85f:
        spacers.remove(module["cells"])
        block_rams.move(module["cells"])
    del module["settings"]["router"]  # It would override the command line.
    placed.write_text(json.dumps(design))


def _clock_constraints(log: Path) -> str:
    """A saved design forgets its clocks' frequencies, and only a routed one reports them."""
    pattern = r"Max frequency for clock +'(.+)': .* at ([\d.]+) MHz"
    clocks = dict(re.findall(pattern, log.read_text()))
    if not clocks:
        raise tools.FlowError(f"{log} names no clock")
    return "".join(f'FREQUENCY NET "{net}" {mhz} MHz;\n' for net, mhz in clocks.items())


def place_and_route(job: Job, configuration: Path) -> Report:
    placed, clocks = map(job.netlist.with_name, ("placed.json", "clocks.lpf"))
    _place(job, placed)
    clocks.write_text(_clock_constraints(placed.with_name("place.log")))

    routing = ["--no-pack", "--no-place", "--router", "router2", "--tmg-ripup"]
    routing += ["--lpf", str(clocks), "--textcfg", str(configuration), "--detailed-timing-report"]
    return job.run("route", placed, routing)
