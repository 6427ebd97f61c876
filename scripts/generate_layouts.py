#!/usr/bin/env python3
"""Generates the RTL package, the C++ headers and the register manual from abi/*.rdl."""

import argparse
import sys
from pathlib import Path

from systemrdl.messages import RDLCompileError

from layouts import cpp, markdown, systemverilog
from layouts.model import load

ROOT = Path(__file__).resolve().parent.parent


def generate() -> dict[str, str]:
    """Returns the text of each output, by its path in the project."""
    registers = load(ROOT / "abi/mrc_registers.rdl", addressed=True)
    rings = load(ROOT / "abi/mrc_rings.rdl", addressed=False)
    commands = load(ROOT / "abi/mrc_commands.rdl", addressed=False)
    return {
        "abi/mrc_regs_pkg.sv": systemverilog.package([registers, rings]),
        "abi/include/mrc/layout/registers.hpp": cpp.header(registers),
        "abi/include/mrc/layout/register_names.hpp": cpp.register_names(registers),
        "abi/include/mrc/layout/rings.hpp": cpp.header(rings),
        "abi/include/mrc/layout/commands.hpp": cpp.header(commands),
        "docs/reference/registers.md": markdown.manual([registers, rings, commands]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if an output is out of date"
    )
    check = parser.parse_args().check
    try:
        outputs = generate()
    except RDLCompileError:
        return 2  # The compiler has printed the place and the cause.

    status = 0
    for name, text in outputs.items():
        path = ROOT / name
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if check:
            print(f"{name} is out of date: run scripts/generate_layouts.py", file=sys.stderr)
            status = 1
        else:
            path.write_text(text, encoding="utf-8")
    return status


if __name__ == "__main__":
    sys.exit(main())
