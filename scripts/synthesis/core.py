"""Measures `mrc_nic` alone."""

import functools
import shutil
import subprocess
from pathlib import Path

from . import gates, nextpnr, timing, tools, yosys
from .area import Area
from .blocks import Blocks
from .families import ECP5, ULTRASCALE_PLUS

_SOURCES = Path("rtl/mrc_nic.f")
_OPTIONAL_PARTS = {"Ipv4": 1, "Srh": 1, "Nscc": 1}

ECP5_PROFILE = "2x1g"
_HARNESS_SOURCES = Path("rtl/board/mrc_pin_harness.f")
_HARNESS_PINS = Path("constraints/harness/ecpix5.lpf")
_HARNESS_PART = ["--um5g-85k", "--speed", "8", "--package", "CABGA554"]
_MOST_LUT4 = 38_000

MOST_LUT6 = {"1x100g": 50_000, "8x100g": 230_000, "4x200g": 230_000}
_MOST_LEVELS = 10
_MOST_RAMS_ON_A_NET = 64


def assignment(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    return name, int(value)


@functools.cache
def profiles() -> dict[str, dict[str, int]]:
    """Each one's parameters, by its name. CMake reads the files, for every tool alike."""
    if not shutil.which("cmake"):
        tools.install("synthesis")
    command = ["cmake", "-P", str(tools.ROOT / "cmake/ListProfiles.cmake")]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        raise tools.FlowError("the profiles cannot be read")
    rows = map(str.split, result.stdout.splitlines())
    return {name: dict(map(assignment, parameters)) for name, *parameters in rows}


def _folder(name: str) -> Path:
    return tools.fresh_folder(Path("build/synth", name))


def _design(profile: str, overrides: dict[str, int]) -> yosys.Design:
    parameters = _OPTIONAL_PARTS | profiles()[profile]
    if unknown := overrides.keys() - parameters.keys():
        raise tools.FlowError(f"no parameter {min(unknown)}: choose from {', '.join(parameters)}")
    return yosys.Design("mrc_nic", [_SOURCES], parameters | overrides)


def export(profile: str, overrides: dict[str, int]) -> None:
    design = _design(profile, overrides)
    print(f"Wrote {yosys.export_verilog(design, _folder(f'{profile}-verilog'))}")


def netlist() -> None:
    design = _design(ECP5_PROFILE, {})
    folder = _folder(f"{ECP5_PROFILE}-netlist")
    cells, verilog = yosys.synthesise(design, ECP5, folder).netlist, folder / "mrc_nic.sv"
    print(f"\n{Area(cells, design.top, ECP5).table()}\n")
    gates.write(cells, Path("rtl/mrc_nic.sv"), design.parameters, verilog)
    print(f"Wrote {verilog}")


def area(profile: str, overrides: dict[str, int], per_module: bool) -> list[str]:
    design = _design(profile, overrides)
    family = ECP5 if profile == ECP5_PROFILE else ULTRASCALE_PLUS
    folder = _folder(f"{profile}-modules" if per_module else profile)
    result = yosys.synthesise(design, family, folder, per_module)
    print(f"\n{Area(result.netlist, design.top, family).table()}")
    return result.memory_faults


def ram_size(block_rams: float, ultra_rams: float) -> str:
    """A RAMB36 holds 4 KiB and a URAM288 32 KiB, and each has a parity bit for every byte."""
    block, ultra = block_rams / 256, ultra_rams / 32
    return (
        f"{block:.2f} MiB of block RAM and {ultra:.2f} of UltraRAM: {block + ultra:.2f} in all, "
        f"or {(block + ultra) * 9 / 8:.2f} with the parity bits"
    )


def fan_out_faults(profile: str, blocks: Blocks) -> list[str]:
    return [
        f"in {profile}, the net {net} drives {rams} RAMs, over {_MOST_RAMS_ON_A_NET}"
        for rams, net in blocks.ram_fan_outs()
        if rams > _MOST_RAMS_ON_A_NET
    ]


def size_faults(name: str, totals: Area, limits: dict[str, int]) -> list[str]:
    return [
        f"{name} takes {totals.total(column):,.10g} {column}, over {most:,}"
        for column, most in limits.items()
        if totals.total(column) > most
    ]


def check_xilinx(design: yosys.Design, folder: Path, limits: dict[str, int]) -> list[str]:
    """The limits are on columns of the area table."""
    name = folder.name
    result = yosys.synthesise(design, ULTRASCALE_PLUS, folder)
    blocks = Blocks(result.netlist, design.top)
    print(f"\n{name}\n{blocks.table()}\n\nDeepest paths, in LUTs\n{blocks.deepest_paths(10)}")

    print("\nAddress and data nets that drive the most RAMs")
    for rams, net in blocks.ram_fan_outs()[:5]:
        print(f"{rams:3}  {net}")

    totals = Area(result.netlist, design.top, ULTRASCALE_PLUS)
    print(f"\n{ram_size(totals.total('RAMB36'), totals.total('URAM288'))}")
    faults = result.memory_faults + fan_out_faults(name, blocks) + size_faults(name, totals, limits)
    if blocks.depth() > _MOST_LEVELS:
        faults.append(f"{name} has a path {blocks.depth()} LUTs deep, over {_MOST_LEVELS}")
    return faults


def xilinx(profile: str) -> list[str]:
    return check_xilinx(_design(profile, {}), _folder(profile), {"LUT6": MOST_LUT6[profile]})


def ecp5(seed: int, timeout_s: float, route: bool) -> list[str]:
    parameters = profiles()[ECP5_PROFILE] | {"Lanes": 1}
    design = yosys.Design("mrc_pin_harness", [_SOURCES, _HARNESS_SOURCES], parameters)
    folder = _folder(f"ecp5-seed{seed}" if route else "ecp5-packed")
    result = yosys.synthesise(design, ECP5, folder)
    print(f"\n{Area(result.netlist, design.top, ECP5).table()}\n")

    job = nextpnr.Job(result.netlist, design.top, _HARNESS_PART, _HARNESS_PINS, seed, timeout_s)
    report = nextpnr.place_and_route(job, folder / "routed.config") if route else nextpnr.pack(job)
    print(f"\n{report.utilisation()}")
    faults = result.memory_faults + (timing.judge(report, folder / "route.log") if route else [])
    if (luts := report.used("TRELLIS_COMB")) > _MOST_LUT4:
        faults.append(f"{luts:,} LUT4 is over the limit of {_MOST_LUT4:,}")
    return faults
