"""Synthesises the NIC and reports its area and timing. Outputs go to build/synth/."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from . import nextpnr, tools, yosys
from .area import Area
from .families import ECP5, ULTRASCALE_PLUS

PROFILES = tools.ROOT / "rtl/profiles"
CORE_SOURCES = Path("rtl/mrc_nic.f")
HARNESS_SOURCES = Path("rtl/board/mrc_pin_harness.f")
ECP5_PROFILE = "2x1g"
MIN_MHZ = 75
MAX_LUT4 = 34_000


def assignment(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    return name, int(value)


def read_profile(profile: str) -> dict[str, int]:
    return dict(map(assignment, (PROFILES / f"{profile}.params").read_text().split()))


def fresh_folder(name: str) -> Path:
    """Empty, so that a failed run leaves no earlier run's results to be mistaken for its own."""
    folder = Path("build/synth", name)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def core_design(profile: str, overrides: dict[str, int]) -> yosys.Design:
    parameters = read_profile(profile)
    if unknown := overrides.keys() - parameters.keys():
        raise tools.FlowError(f"no parameter {min(unknown)}: choose from {', '.join(parameters)}")
    return yosys.Design("mrc_nic", [CORE_SOURCES], parameters | overrides)


def export(profile: str, overrides: dict[str, int]) -> None:
    design = core_design(profile, overrides)
    print(f"Wrote {yosys.export_verilog(design, fresh_folder(f'{profile}-verilog'))}")


def report_area(profile: str, overrides: dict[str, int], per_module: bool) -> list[str]:
    design = core_design(profile, overrides)
    family = ECP5 if profile == ECP5_PROFILE else ULTRASCALE_PLUS
    folder = fresh_folder(f"{profile}-modules" if per_module else profile)
    result = yosys.synthesise(design, family, folder, per_module)
    print(f"\n{Area(result.netlist, design.top, family).table()}")
    return result.memory_faults


def report_ecp5(seed: int, timeout_s: float, route: bool) -> list[str]:
    parameters = read_profile(ECP5_PROFILE) | {"Lanes": 1}
    design = yosys.Design("mrc_pin_harness", [CORE_SOURCES, HARNESS_SOURCES], parameters)
    folder = fresh_folder(f"ecp5-seed{seed}" if route else "ecp5-packed")
    result = yosys.synthesise(design, ECP5, folder)
    print(f"\n{Area(result.netlist, design.top, ECP5).table()}\n")
    if route:
        report = nextpnr.place_and_route(
            result.netlist, design.top, folder, MIN_MHZ, seed, timeout_s
        )
    else:
        report = nextpnr.pack(result.netlist, folder, timeout_s)

    faults = list(result.memory_faults)
    luts = report.used("TRELLIS_COMB")
    print(f"\nLUT4        {luts:,} (at most {MAX_LUT4:,})")
    print(f"Flip-flops  {report.used('TRELLIS_FF'):,}")
    print(f"EBR         {report.used('DP16KD')}")
    if luts > MAX_LUT4:
        faults.append(f"{luts:,} LUT4 is over the limit of {MAX_LUT4:,}")
    if route:
        print(f"Fmax        {report.fmax_mhz():.2f} MHz (at least {MIN_MHZ}), seed {seed}")
        print(f"\nCritical path\n{report.critical_path()}")
        print(f"\nLatest endpoints, ns\n{report.latest_endpoints(20)}")
        if report.fmax_mhz() < MIN_MHZ:
            faults.append(f"{report.fmax_mhz():.2f} MHz is under {MIN_MHZ} MHz")
    return faults


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/synth", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    core = argparse.ArgumentParser(add_help=False)
    core.add_argument("profile", choices=sorted(path.stem for path in PROFILES.glob("*.params")))
    core.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=NUMBER",
        help="override one of the profile's parameters",
    )

    area = commands.add_parser(
        "area", parents=[core], help="synthesise a profile and count its resources"
    )
    area.add_argument("--modules", action="store_true", help="give each module's share")

    commands.add_parser("export", parents=[core], help="write a profile as plain Verilog-2005")

    ecp5 = commands.add_parser("ecp5", help="place and route the one-lane core on an ECP5-85F")
    ecp5.add_argument("--seed", type=int, default=1, help="the placer's (default 1)")
    ecp5.add_argument(
        "--timeout", type=float, default=3600, metavar="SECONDS", help="nextpnr's (default 3600)"
    )
    ecp5.add_argument("--no-route", action="store_true", help="stop after packing")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    os.chdir(tools.ROOT)
    faults: list[str] = []
    try:
        if arguments.command == "export":
            export(arguments.profile, dict(arguments.set))
        elif arguments.command == "area":
            faults = report_area(arguments.profile, dict(arguments.set), arguments.modules)
        else:
            faults = report_ecp5(arguments.seed, arguments.timeout, not arguments.no_route)
    except tools.FlowError as error:
        faults = [str(error)]
    sys.stdout.flush()
    for fault in faults:
        print(f"synth: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
