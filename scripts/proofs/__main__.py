"""Proves the claims of tests/formal, and finds a trace for each of their covers."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from synthesis import tools

from . import catalogue
from .catalogue import Proof
from .prover import Prover


def passes(check: Callable[[Proof, Path], str], proof: Proof) -> bool:
    folder = tools.fresh_folder(Path("build/proofs") / proof.name)
    start = time.monotonic()
    try:
        passed, message = True, check(proof, folder)
    except tools.FlowError as error:
        passed, message = False, str(error)
    verdict = "ok" if passed else "FAILED"
    print(f"{verdict:6} {proof.name:22} {time.monotonic() - start:4.0f} s  {message}", flush=True)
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
        tools.install("proofs")
        prover = Prover(tools.find_yosys(), arguments.timeout)
    except tools.FlowError as error:
        parser.error(str(error))
    chosen = [proofs[name] for name in dict.fromkeys(arguments.names or proofs)]
    check = prover.refute if arguments.planted else prover.prove
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return 0 if all(list(pool.map(partial(passes, check), chosen))) else 1


sys.exit(main())
