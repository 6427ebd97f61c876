"""Turns the RTL into a netlist for one FPGA family, or into plain Verilog."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from . import tools
from .families import Family
from .hierarchy import Hierarchy

# Below this, flattening costs little time and lets constants cross into the lanes.
_LANES_WORTH_SHARING = 4
# With one of these as its ram_style, an array is meant to be flip-flops.
_REGISTER_STYLES = ("registers", "logic")
_RAM_STYLES = "a:ram_style=block a:ram_style=distributed %u a:ram_style=ultra %u"


@dataclass(frozen=True)
class Design:
    top: str
    file_lists: list[Path]
    parameters: dict[str, int]
    options: list[str] = field(default_factory=list)  # More for read_slang.
    # Modules that each lane has, to be synthesised once however few the lanes are.
    shared: tuple[str, ...] = ()

    def read_command(self) -> str:
        return " ".join(
            [
                f"read_slang --top {self.top} --keep-hierarchy -D SYNTHESIS",
                "--unroll-limit 100000",
                "--threads 1",  # The WebAssembly build has no threads.
                *(f"-G {name}={value}" for name, value in self.parameters.items()),
                *self.options,
                *(f"-F {file_list}" for file_list in self.file_lists),
            ]
        )


@dataclass(frozen=True)
class Result:
    netlist: Path
    memory_faults: list[str]


def _run(yosys: str, commands: list[str], script: Path) -> None:
    script.write_text("\n".join(commands) + "\n")
    tools.run([yosys, "-s", str(script)], script.with_suffix(".log"))


def _sharing_commands(yosys: str, design: Design, folder: Path, per_module: bool) -> list[str]:
    """Commands that have identical modules synthesised once."""
    rtlil = folder / "elaborated.il"
    # From 0.71, Yosys writes numbers for names unless asked.
    names = "-readable" if tools.yosys_knows(yosys, "write_rtlil", "-readable") else ""
    # Without `proc`, which numbers cells across the design, identical modules have identical text.
    _run(
        yosys,
        [f"{design.read_command()} --no-proc", f"write_rtlil {names} {rtlil}"],
        folder / "elaborate.ys",
    )
    hierarchy = Hierarchy(rtlil.read_text(), design.top)
    rtlil.unlink()
    commands = [f"chtype -map {copy} {first}" for copy, first in hierarchy.duplicates().items()]
    if not per_module:
        lanes = sorted(hierarchy.outermost_repeated(design.parameters["Lanes"]))
        if design.shared:
            lanes = [module for module in lanes if module.partition("$")[0] in design.shared]
        commands += [f"setattr -mod -set keep_hierarchy 1 {module}" for module in lanes]
    return commands


def _memory_faults(unmapped: Path, not_inferred: Path) -> list[str]:
    faults = [
        f"{name} has a ram_style but is no memory" for name in not_inferred.read_text().split()
    ]
    for module in json.loads(unmapped.read_text())["modules"].values():
        for name, memory in module["cells"].items():
            style = memory["attributes"].get("ram_style")
            depth, width, write_ports = (
                int(memory["parameters"][key], 2) for key in ("SIZE", "WIDTH", "WR_PORTS")
            )
            # An unmarked ROM becomes logic, and a case statement is one.
            if style not in _REGISTER_STYLES and (style or write_ports):
                source = memory["attributes"].get("src", "")
                faults.append(f"{name} ({depth} x {width}) is in flip-flops {source}".rstrip())
    return faults


def synthesise(design: Design, family: Family, folder: Path, per_module: bool = False) -> Result:
    yosys = tools.find_yosys()
    netlist = folder / "netlist.json"
    unmapped = folder / "unmapped_memories.json"
    not_inferred = folder / "not_memories.txt"

    commands = [design.read_command()]
    if per_module or design.shared or design.parameters.get("Lanes", 1) >= _LANES_WORTH_SHARING:
        commands += _sharing_commands(yosys, design, folder, per_module)
    if per_module:
        commands.append("setattr -mod -set keep_hierarchy 1")
    synth = f"{family.command} -top {design.top}"
    commands += [
        *family.settings,
        f"select -write {not_inferred} w:* {_RAM_STYLES} %i",
        # This stops with an error if a memory cannot go in the kind of RAM that it asks for.
        f"{synth} -run :map_ffram",
        "opt_clean",
        f"json -o {unmapped} t:$mem_v2",
        f"{synth} -run map_ffram:",
        f"write_json {netlist}",
    ]
    _run(yosys, commands, folder / "synthesise.ys")
    return Result(netlist, _memory_faults(unmapped, not_inferred))


def export_verilog(design: Design, folder: Path) -> Path:
    """Writes the design as Verilog-2005, with its hierarchy, and with its memories as arrays."""
    yosys = tools.find_yosys()
    verilog = folder / f"{design.top}.v"
    commands = [
        design.read_command(),
        *_sharing_commands(yosys, design, folder, per_module=True),
        f"hierarchy -check -top {design.top}",
        "proc",
        "opt_reduce",  # Gives a RAM's word one write enable, and not one for each bit.
        "opt -fast",
        "opt_clean -purge",
        "setattr -unset src -unset hdlname -unset unused_bits",
        "setattr -mod -unset src",
        f"write_verilog {verilog}",
    ]
    _run(yosys, commands, folder / "export.ys")
    return verilog
