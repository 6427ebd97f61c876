"""Writes the SymbiYosys job for a proof, or for one of its planted faults."""

import os
from pathlib import Path

from synthesis.tools import FlowError

from .catalogue import FOLDER, Fault, Proof

SOLVER = "bitwuzla"
DEEPEST_TRACE = 80
COVER_MODEL = Path("model/covers.smt2")

_RTL_LIST = Path("rtl/mrc_nic.f")
_STAND_INS = {Path("rtl/lib/mrc_ram.sv"): FOLDER / "mrc_ram.sv"}
_FREE_CLOCKS = FOLDER / "free_clocks.v"
# The covers show that the assumptions can be met, so the engine need not.
_SMTBMC = f"smtbmc --nopresat {SOLVER}"


def _sources(proof: Proof) -> list[Path]:
    names = [name for name in _RTL_LIST.read_text().split() if not name.startswith("+")]
    listed = [Path(os.path.normpath(_RTL_LIST.parent / name)) for name in names]
    sources = [_STAND_INS.get(path, path) for path in listed]
    return [*sources, *map(Path, proof.sources), FOLDER / f"{proof.harness}.sv"]


def _files(proof: Proof) -> dict[Path, Path]:
    """Where each file of the job is copied from."""
    headers = [*Path("rtl/lib").glob("*.svh"), *FOLDER.glob("*.svh")]
    return {path: path for path in [*_sources(proof), *headers, _FREE_CLOCKS]}


def _script(proof: Proof) -> list[str]:
    """Replaces SymbiYosys's own preparation, and also writes the model for the covers."""
    read = [
        f"read_slang --top {proof.harness} -I rtl/lib -I {FOLDER} --threads 1",
        f"-D RAM_WORDS={proof.ram_words}",
        *(["--no-synthesis-define"] if proof.rtl_assertions else []),
        *(f"-G {name}={value}" for name, value in proof.parameters.items()),
        *map(str, _sources(proof)),
    ]
    free_clocks = ["opt_clean", "dffunmap", f"techmap -map {_FREE_CLOCKS}"]
    return [
        " ".join(read),
        "memory_collect",
        "memory_map",
        "async2sync",
        "chformal -lower",
        *(free_clocks if proof.free_clocks else []),
        # Whatever is undefined becomes a free value before any pass can choose one for it.
        "formalff -clk2ff -ff2anyinit",
        "setundef -undriven -anyseq",
        "opt_expr -fine",
        "wreduce",
        "opt_clean",
        "techmap t:$shiftx",  # An index that is out of range gives undefined bits too.
        "setundef -undriven -anyseq",
        "opt -fast -nodffe -nosdff",
        "design -push-copy",
        "chformal -assert -remove",
        "opt_clean",
        f"write_smt2 -wires ../{COVER_MODEL}",
        "design -pop",
        "chformal -cover -remove",
    ]


def _text(options: list[str], engine: str, script: list[str], files: dict[Path, Path]) -> str:
    sections = {
        "options": [*options, "skip_prep on"],
        "engines": [engine],
        "script": script,
        "files": [f"{name} {origin}" for name, origin in files.items()],
    }
    return "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())


def to_prove(proof: Proof) -> str:
    options = ["mode prove"]
    if proof.induction:
        options += [f"depth {proof.induction}"]
    else:
        options += [f"aigsmt {SOLVER}"]
    engine = _SMTBMC if proof.induction else "abc scorr; pdr"
    return _text(options, engine, _script(proof), _files(proof))


def to_refute(proof: Proof, fault: Fault, folder: Path) -> str:
    """Puts the faulty copy of the file in `folder`."""
    original = Path(fault.file)
    text = original.read_text()
    if text.count(fault.old) != 1:
        raise FlowError(f"{original} must hold `{fault.old}` exactly once")
    copy = folder / original.name
    copy.write_text(text.replace(fault.old, fault.new))
    options = ["mode bmc", f"depth {DEEPEST_TRACE}"]
    script = [*_script(proof), "chformal -remove c:*lemma_*"]  # As proof.svh labels them.
    return _text(options, _SMTBMC, script, _files(proof) | {original: copy})
