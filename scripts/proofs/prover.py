"""Runs SymbiYosys, and says what it found."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synthesis.tools import ROOT, FlowError

from . import job
from .catalogue import Proof

_SMTBMC = "yowasp-yosys-smtbmc"
_PASS, _FAIL, _UNKNOWN = 0, 2, 4  # SymbiYosys's exit statuses.
_TIMED_OUT = 124  # That of timeout(1).


@dataclass(frozen=True)
class _Outcome:
    status: int
    events: list[dict[str, Any]]  # Each gives the state of one assertion.

    def assertions(self) -> int:
        return len({event["name"] for event in self.events})

    def violation(self) -> str:
        failed = [event for event in self.events if event.get("trace", "").endswith(".vcd")]
        # A base case that fails matters more than the induction beside it.
        first = min(failed, key=lambda event: "induct" in Path(event["trace"]).name)
        name = first["name"].partition(".")[2].replace("\\", "").strip()
        if self.status == _UNKNOWN:
            return f"the induction fails for {name}; see {first['trace']}"
        return f"{name} fails in step {first['depth']}; see {first['trace']}"


@dataclass(frozen=True)
class Prover:
    yosys: str
    timeout_s: float

    def _run(self, *command: str) -> subprocess.CompletedProcess[str]:
        path = [Path(__file__).with_name("solvers"), ROOT / ".venv/bin", *os.get_exec_path()]
        result = subprocess.run(
            # It sends SIGTERM, on which a tool stops its solvers. Python's own limit would not.
            ["timeout", "--foreground", str(self.timeout_s), *command],
            env=os.environ | {"PATH": os.pathsep.join(map(str, path))},
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode == _TIMED_OUT:
            raise FlowError(f"{command[0]} did not finish in {self.timeout_s:g} s")
        return result

    def _sby(self, text: str, folder: Path) -> _Outcome:
        file = folder.with_suffix(".sby")
        file.write_text(text)
        result = self._run(
            *("yowasp-sby", "-j", "1", "--live", "jsonl", "--yosys", shlex.quote(self.yosys)),
            *("--abc", "abc", "--smtbmc", _SMTBMC, "--witness", "yowasp-yosys-witness", str(file)),
        )
        lines = (result.stdout + result.stderr).splitlines()
        events = [json.loads(line.partition(" jsonl: ")[2]) for line in lines if " jsonl: " in line]
        has_trace = any(event.get("trace") for event in events)
        if result.returncode == _PASS or (result.returncode in (_FAIL, _UNKNOWN) and has_trace):
            return _Outcome(result.returncode, events)
        errors = [line for line in lines if "error:" in line.lower()]
        raise FlowError("\n".join([f"SymbiYosys failed; see {folder}/logfile.txt", *errors[:10]]))

    def _cover(self, model: Path, folder: Path) -> int:
        """Calls the engine of SymbiYosys's cover mode, which would start Yosys three more times."""
        result = self._run(
            *(_SMTBMC, "-s", job.SOLVER, "--noprogress", "-c", "-t", str(job.DEEPEST_TRACE)),
            *("--dump-vcd", str(folder / "cover%.vcd"), str(model)),
        )
        log = folder / "covers.log"
        log.write_text(result.stdout + result.stderr)
        if result.returncode:
            names = [line.split()[-1] for line in result.stdout.splitlines() if "Unreached" in line]
            raise FlowError(f"no trace comes to {', '.join(names) or 'a cover'}; see {log}")
        covers = model.read_text().count("; yosys-smt2-cover ")
        if not covers:
            raise FlowError("the harness has no cover")
        return covers

    def prove(self, proof: Proof, folder: Path) -> str:
        outcome = self._sby(job.to_prove(proof), folder / "prove")
        if outcome.status != _PASS:
            raise FlowError(outcome.violation())
        covers = self._cover(folder / "prove" / job.COVER_MODEL, folder)
        method = "induction" if proof.induction else "PDR"
        return f"{outcome.assertions()} checks hold by {method}, {covers} covered"

    def refute(self, proof: Proof, folder: Path) -> str:
        """Names the claim that each planted fault breaks in a trace from reset."""
        caught = []
        for index, fault in enumerate(proof.faults):
            text = job.to_refute(proof, fault, folder)
            outcome = self._sby(text, folder / f"fault{index}")
            if outcome.status != _FAIL:
                raise FlowError("the planted fault went unnoticed")
            caught.append(outcome.violation())
        return "; ".join(caught)
