"""Turns a harness and the RTL into an and-inverter graph."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from synthesis.tools import FlowError

from .catalogue import FOLDER, Fault, Proof

_RTL_LIST = Path("rtl/mrc_nic.f")
_STAND_INS = {Path("rtl/lib/mrc_ram.sv"): FOLDER / "mrc_ram.sv"}
_FREE_CLOCKS = ["opt_clean", "dffunmap", f"techmap -map {FOLDER}/free_clocks.v"]


@dataclass(frozen=True)
class Graph:
    file: Path
    outputs: list[str]  # The label of each assertion, with the instances above it.


def _sources(proof: Proof, fault: Fault | None, folder: Path) -> list[Path]:
    names = [name for name in _RTL_LIST.read_text().split() if not name.startswith("+")]
    listed = [_RTL_LIST.parent / name for name in names]
    sources = [_STAND_INS.get(path, path) for path in listed]
    sources += [*map(Path, proof.sources), FOLDER / f"{proof.harness}.sv"]
    if fault:
        original = Path(fault.file)
        text = original.read_text()
        if text.count(fault.old) != 1:
            raise FlowError(f"{original} must hold `{fault.old}` exactly once")
        copy = folder / original.name
        copy.write_text(text.replace(fault.old, fault.new))
        sources[sources.index(original)] = copy
    return sources


def _run(yosys: str, commands: list[str], script: Path, timeout_s: float) -> None:
    script.write_text("\n".join(commands) + "\n")
    log = script.with_suffix(".log")
    command = [yosys, "-q", "-l", str(log), "-s", str(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout_s, check=False)
    if result.returncode:
        errors = re.findall(r"(?im)^.*\berror:.*$", result.stdout + result.stderr)
        summary = f"Yosys failed with status {result.returncode}; see {log}"
        raise FlowError("\n".join([summary, *errors[:10]]))


def build(yosys: str, proof: Proof, fault: Fault | None, folder: Path, timeout_s: float) -> Graph:
    graph, names = folder / "model.aig", folder / "model.json"
    read = [
        f"read_slang --top {proof.harness} -I rtl/lib -I {FOLDER} --threads 1",
        f"-D RAM_WORDS={proof.ram_words}",
        *(["--no-synthesis-define"] if proof.rtl_assertions else []),
        *(f"-G {name}={value}" for name, value in proof.parameters.items()),
        *map(str, _sources(proof, fault, folder)),
    ]
    commands = [
        " ".join(read),
        "memory_collect",
        "memory_map",
        "async2sync",
        "chformal -lower",
        *(_FREE_CLOCKS if proof.free_clocks else []),
        # Whatever is undefined becomes a free value before any pass can choose one for it.
        "formalff -clk2ff -ff2anyinit",
        "setundef -undriven -anyseq",
        "opt_expr -fine",
        "wreduce",
        "opt_clean -purge",
        "techmap",
        "setundef -undriven -anyseq",
        "aigmap",
        f"write_aiger -zinit -ywmap {names} {graph}",
    ]
    _run(yosys, commands, folder / "build.ys", timeout_s)
    paths = json.loads(names.read_text())["asserts"]
    labels = [".".join(path).replace("\\", "") for path in paths]
    return Graph(graph, ["an assertion of the RTL" if "$" in each else each for each in labels])
