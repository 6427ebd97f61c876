#!/usr/bin/env python3
"""Writes the modules that stand in for some of the NIC's own in its quick build.

docs/maintainers/source.md says why, and what this relies on in the RTL.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from splitting import gates, halves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("lint", nargs=argparse.REMAINDER, help="a command that elaborates the NIC")
    arguments = parser.parse_args()

    def write(module: str, text: str) -> None:
        (arguments.folder / f"{module}.sv").write_text(text, encoding="utf-8")

    for block in gates.BLOCKS:
        write(block.name, gates.stand_in(block))
    for half in halves.HALVES:
        write(half.name, halves.stand_in(half))

    # Only the NIC knows the parameters that it gives its lanes, so the stand-ins print them.
    lint = subprocess.run(arguments.lint, capture_output=True, text=True, check=False)
    if lint.returncode != 0:
        sys.exit(lint.stderr)
    for half in halves.HALVES:
        printed = re.findall(rf"{half.name}((?: \w+=\d+)+)", lint.stderr)[0]
        values = dict(each.split("=") for each in printed.split())
        write(f"{half.name}_top", halves.top(half, values))


if __name__ == "__main__":
    main()
