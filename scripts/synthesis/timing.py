"""Judges a routed design from nextpnr's report and log: its clocks, hold times and crossings."""

import re
from pathlib import Path

from .report import Report

# The first flip-flop of an mrc_synchroniser.
_SYNCHRONISER = re.compile(r"\.first_q(_TRELLIS_FF_Q(_\d+)?)?$")


def _clock_faults(report: Report) -> list[str]:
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


def hold_faults(log: Path) -> list[str]:
    """Only the log has them, beside the critical paths."""
    text = log.read_text(errors="replace")
    if "Critical path report" not in text:
        return [f"{log} has no timing analysis, so hold times cannot be judged"]
    found = re.search(r"(\d+) Hold/min time violations", text)
    count = int(found[1]) if found else 0
    print(f"\nHold time violations: {count}")
    return [f"{count} paths break a hold time: {log} shows the worst"] if count else []


def crossing_faults(report: Report) -> list[str]:
    """A signal goes straight from a flip-flop to a synchroniser, within a cycle of its own clock.

    The bound keeps the bits of a Gray code in order, however they are routed.
    """
    periods = {clock.net: 1000 / clock.wanted_mhz for clock in report.clocks()}
    faults = []
    for (launch, capture), delay_ns in sorted(report.crossing_delays().items()):
        if launch not in periods:
            faults.append(f"{launch} reaches {capture}, but has no known frequency")
            continue
        print(f"{launch} to {capture}: {delay_ns:.2f} ns (at most {periods[launch]:.2f})")
        if delay_ns > periods[launch]:
            faults.append(
                f"the crossing from {launch} to {capture} takes {delay_ns:.2f} ns, "
                f"over {periods[launch]:.2f}"
            )
    for crossing in report.crossings():
        if not _SYNCHRONISER.search(crossing.cell):
            faults.append(f"{crossing.cell} takes a signal of another clock with no synchroniser")
        elif not crossing.from_flip_flop:
            faults.append(f"{crossing.cell} takes a signal of another clock through logic")
    return faults


def judge(report: Report, log: Path) -> list[str]:
    return _clock_faults(report) + hold_faults(log) + crossing_faults(report)
