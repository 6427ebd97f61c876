"""Proves the claims of tests/formal, and finds a trace for each of their covers."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from synthesis import tools

from . import catalogue, model
from .catalogue import Proof
from .solver import Solver


@dataclass(frozen=True)
class Runner:
    yosys: str
    planted: bool
    timeout_s: float

    def prove(self, proof: Proof, folder: Path) -> str:
        solver = Solver(
            model.build(self.yosys, proof, None, folder, self.timeout_s), self.timeout_s
        )
        return f"{solver.prove(proof)}, {solver.reach()}"

    def plant(self, proof: Proof, folder: Path) -> str:
        caught = []
        for fault in proof.faults:
            graph = model.build(self.yosys, proof, fault, folder, self.timeout_s)
            caught.append(Solver(graph, self.timeout_s).refute(proof))
        return "; ".join(caught)

    def passes(self, proof: Proof) -> bool:
        folder = Path("build/proofs") / proof.name
        folder.mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        passed = False
        try:
            message = self.plant(proof, folder) if self.planted else self.prove(proof, folder)
            passed = True
        except tools.FlowError as error:
            message = str(error)
        except subprocess.TimeoutExpired as error:
            message = f"{Path(error.cmd[0]).name} did not finish in {self.timeout_s:g} s"
        verdict = "ok" if passed else "FAILED"
        print(
            f"{verdict:6} {proof.name:22} {time.monotonic() - start:4.0f} s  {message}", flush=True
        )
        return passed


def main() -> int:
    os.chdir(tools.ROOT)
    proofs = catalogue.load()
    parser = argparse.ArgumentParser(prog="scripts/prove", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(proofs)}")
    parser.add_argument(
        "--planted", action="store_true", help="show that each proof fails on its planted faults"
    )
    parser.add_argument(
        "--timeout", type=float, default=600, metavar="SECONDS", help="for each run of a tool"
    )
    parser.add_argument("--jobs", type=int, default=os.environ.get("MRC_JOBS", os.cpu_count()))
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in proofs]:
        parser.error(f"no proof is called {unknown[0]}: choose from {', '.join(proofs)}")
    if arguments.jobs < 1 or not 0 < arguments.timeout < 1e6:
        parser.error("--jobs and --timeout must be positive, and --timeout under a million")

    try:
        runner = Runner(tools.find_yosys(), arguments.planted, arguments.timeout)
    except tools.FlowError as error:
        parser.error(str(error))
    chosen = [proofs[name] for name in dict.fromkeys(arguments.names or proofs)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return 0 if all(list(pool.map(runner.passes, chosen))) else 1


sys.exit(main())
