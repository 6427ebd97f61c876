"""Reports the coverage that a run of the tests left in a build folder of scripts/coverage."""

import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from . import cover_points

ROOT = Path(__file__).resolve().parents[2]
LEAST_PERCENT = {"rtl": 97, "driver": 90, "firmware": 90}


@dataclass
class Tally:
    """Whether each place, named as `file:line` and so on, was reached in any of its copies."""

    reached: dict[tuple[Path, int, str], bool] = field(default_factory=lambda: defaultdict(bool))

    def add(self, file: Path, line: int, what: str, reached: bool) -> None:
        if file.is_relative_to(ROOT):
            self.reached[file.relative_to(ROOT), line, what] |= reached

    def within(self, part: str) -> dict[tuple[Path, int, str], bool]:
        return {place: hit for place, hit in self.reached.items() if place[0].parts[0] == part}


def count_rtl(build: Path, lines: Tally, branches: Tally) -> None:
    for points in build.glob("verilated/*/points.json"):
        for point, reached in cover_points.read(points.parent):
            if point.kind != "block":
                branches.add(point.file, point.line, f"{point.kind} at {point.column}", reached)
            for line in point.lines:
                lines.add(point.file, line, "line", reached)


def count_software(build: Path, llvm: str, lines: Tally, branches: Tally) -> None:
    merged = build / "merged.profdata"
    profiles = build.glob("profiles/*")
    subprocess.run([f"llvm-profdata{llvm}", "merge", "-o", merged, *profiles], check=True)
    libraries = [build / "lib/lib_mrc.so", build / "lib/mrc-verbs/libmrc_sysfs.so"]
    programs = [*build.glob("bin/*"), *build.glob("tests/bin/*"), *libraries]
    # One at a time: of a function that several programs hold, llvm-cov reads only the first copy.
    for program in programs:
        command = [f"llvm-cov{llvm}", "export", "-format=lcov", f"-instr-profile={merged}"]
        command.append(str(program))
        exported = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        for record in exported.splitlines():
            key, _, value = record.partition(":")
            fields = value.split(",")
            if key == "SF":
                file = Path(value).resolve()
            elif key == "DA":
                lines.add(file, int(fields[0]), "line", fields[1] != "0")
            elif key == "BRDA":
                what = f"condition {fields[1]} {'false' if int(fields[2]) % 2 else 'true'}"
                branches.add(file, int(fields[0]), what, fields[3] not in ("0", "-"))


def main(build: Path, llvm: str) -> int:
    """`llvm` is the suffix of LLVM's programs."""
    tallies = {"lines": Tally(), "branches": Tally()}
    count_rtl(build, *tallies.values())
    count_software(build, llvm, *tallies.values())

    missed: list[tuple[Path, int, str]] = []
    status = 0
    for part, least in LEAST_PERCENT.items():
        for name, tally in tallies.items():
            places = tally.within(part)
            missed += [place for place, reached in places.items() if not reached]
            count = sum(places.values())
            percent = 100 * count / max(len(places), 1)
            verdict = "" if percent >= least else f"  under {least}%"
            print(f"{part:9}{name:9}{count:6} of {len(places):5}  {percent:5.1f}%{verdict}")
            status |= percent < least
    listing = build / "missed.txt"
    listing.write_text("".join(f"{file}:{line}: {what}\n" for file, line, what in sorted(missed)))
    print(f"What no test reached is in {listing}")
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
