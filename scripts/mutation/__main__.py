"""Plants small faults in the RTL, and counts those that the tests catch."""

import argparse
import os
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import benches, mutants
from .mutants import Mutant

LEAST_PERCENT = 95
EQUIVALENTS = Path("tests/equivalent_mutants.toml")
# The pads and pin harness, which no model holds.
_LEFT_OUT = re.compile(r"rtl/board/(ecp5/|mrc_(pin_|ecpix5|butterstick|versa))")


def _write_if_changed(file: Path, contents: bytes) -> None:
    if not file.exists() or file.read_bytes() != contents:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(contents)


def _changed_lines(revision: str) -> set[tuple[Path, int]]:
    # One comparison of the whole folder, so that a file that has only moved does not count as new.
    options = ["--unified=0", "--find-renames", "--no-prefix", "--end-of-options"]
    command = ["git", "diff", *options, revision, "--", "rtl"]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"mutate: git cannot compare with '{revision}'")
    lines: set[tuple[Path, int]] = set()
    for changes in result.stdout.split("\n+++ ")[1:]:
        file = Path(changes.partition("\n")[0])
        for first, count in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", changes, re.MULTILINE):
            lines |= {(file, int(first) + offset) for offset in range(int(count or 1))}
    return lines


def build(drawn: list[Mutant], jobs: int) -> None:
    copy = benches.BUILD / "planted"
    _write_if_changed(copy / "mrc_mutant_pkg.sv", mutants.SWITCH.encode())
    for file in Path("rtl").rglob("*.sv"):
        _write_if_changed(copy / file, mutants.plant(file, drawn))
    programs = sorted({name for mutant in drawn for name in benches.programs_for(mutant.file)})
    if set(programs) & set(benches.WHOLE_NIC):
        programs.append("mrc_nic_models")
    for command in (
        ["-G", "Ninja", "-B", benches.BUILD, f"-DMRC_MUTANTS={copy}", "--log-level=WARNING"],
        ["--build", benches.BUILD, "--parallel", jobs, "--target", *programs],
    ):
        if subprocess.run(["cmake", *map(str, command)], stdout=sys.stderr, check=False).returncode:
            raise SystemExit("mutate: the build failed")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/mutate", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these of the draw")
    parser.add_argument("--count", type=int, default=110, help="how many to draw (default 110)")
    parser.add_argument("--seed", type=int, default=1, help="the draw's (default 1)")
    parser.add_argument("--since", metavar="REVISION", help="only from lines changed since then")
    parser.add_argument("--tests", default="*", metavar="FILTER", help="as for --gtest_filter")
    parser.add_argument("--list", action="store_true", help="print the draw, and stop")
    parser.add_argument("--jobs", type=int, default=os.environ.get("MRC_JOBS", os.cpu_count()))
    arguments = parser.parse_args()
    if arguments.count < 1 or arguments.jobs < 1:
        parser.error("--count and --jobs must be positive")

    files = [file for file in sorted(Path("rtl").rglob("*.sv")) if not _LEFT_OUT.match(str(file))]
    lines = _changed_lines(arguments.since) if arguments.since else None
    drawn = mutants.draw(files, arguments.count, arguments.seed, lines)
    if unknown := set(arguments.names) - {mutant.name for mutant in drawn}:
        parser.error(f"this draw has no mutant {min(unknown)}: see --list")
    chosen = [each for each in drawn if each.name in arguments.names or not arguments.names]
    if arguments.list:
        print(*chosen, sep="\n")
        return 0

    build(drawn, arguments.jobs)
    equivalents = tomllib.loads(EQUIVALENTS.read_text())

    def judge(mutant: Mutant) -> str:
        if reason := equivalents.get(mutant.name):
            verdict = "equivalent"
        else:
            reason = benches.catcher(mutant.file, drawn.index(mutant), arguments.tests)
            verdict = "caught" if reason else "SURVIVED"
        print(f"{verdict:11}{mutant}\n{'':20}{reason or 'No test failed'}", flush=True)
        return verdict

    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(judge, chosen))
    caught, equivalent = verdicts.count("caught"), verdicts.count("equivalent")
    changing = len(verdicts) - equivalent
    print(f"\nCaught {caught} of the {changing} that change behaviour; {equivalent} more do not.")
    return 0 if 100 * caught >= LEAST_PERCENT * changing else 1


if __name__ == "__main__":
    sys.exit(main())
