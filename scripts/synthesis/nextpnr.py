"""Places and routes an ECP5 netlist, and judges its timing."""

from dataclasses import dataclass
from pathlib import Path

from . import spacers, tools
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
        # check_timing() judges, once it has shown the critical path.
        command.append("--timing-allow-fail")
        tools.run(command, self.netlist.with_name(f"{step}.log"), self.timeout_s)
        return Report(report)


def pack(job: Job) -> Report:
    return job.run("pack", job.netlist, ["--pack-only"])


def place_and_route(job: Job, configuration: Path) -> Report:
    spaced, placed, clocks = map(
        job.netlist.with_name, ("spaced.json", "placed.json", "clocks.lpf")
    )
    spacers.add(job.netlist, job.top, spaced, job.part)
    estimate = job.run(
        "place", spaced, ["--placer", "static", "--no-route", "--write", str(placed)]
    )
    spacers.remove(placed)

    # A saved design forgets its clocks' frequencies, those derived through a PLL too.
    clocks.write_text(
        "".join(f'FREQUENCY NET "{it.net}" {it.wanted_mhz} MHz;\n' for it in estimate.clocks())
    )
    routing = ["--no-pack", "--no-place", "--router", "router2", "--tmg-ripup"]
    routing += ["--lpf", str(clocks), "--textcfg", str(configuration), "--detailed-timing-report"]
    return job.run("route", placed, routing)


def check_timing(report: Report) -> list[str]:
    """Prints every clock, with the paths of the core's and of any that is missed."""
    faults = []
    for clock in report.clocks():
        print(f"\n{clock.net}: {clock.achieved_mhz:.2f} MHz (at least {clock.wanted_mhz:.2f})")
        missed = clock.achieved_mhz < clock.wanted_mhz
        if missed or "core" in clock.net:
            print(f"\nCritical path\n{report.critical_path(clock)}")
            print(f"\nLatest endpoints, ns\n{report.latest_endpoints(clock, 20)}")
        if missed:
            faults.append(
                f"{clock.net} reaches {clock.achieved_mhz:.2f} MHz of {clock.wanted_mhz:.2f}"
            )
    return faults
