"""Makes a Verilated model record which of its cover points any instance, in any process, reached.

Verilator's own counters are atomic and die with their model, and the tests make thousands of
models. So the build runs this on a model's C++, to put one flag a point in their place.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_DECLARATION = re.compile(r" __Vcoverage\[(\d+)\];")
_COUNT = re.compile(
    r"vlSymsp->__Vcoverage\[(\d+)\]\.fetch_add\(.*?\);|\+\+\(vlSymsp->__Vcoverage\[(\d+)\]\);"
)
_REGISTRATION = re.compile(r".*__vlCoverInsert\(&\(vlSymsp->__Vcoverage\[(\d+)\]\), \w+, (.*)\);")
_FLAGS = """#include <algorithm>
#include <fstream>
#pragma clang diagnostic ignored "-Wc++17-extensions"
inline struct {name}Type {{
  bool at[{count}];
  ~{name}Type() {{
    if (std::count(at, at + {count}, true) == 0) return;
    std::ofstream{{"{file}", std::ios::app}}.write(reinterpret_cast<char*>(at), {count});
  }}
}} {name};
"""


@dataclass(frozen=True, order=True)
class Point:
    """A block of statements, or one way out of an `if` or a `case`."""

    file: Path
    line: int
    column: int
    kind: str
    lines: tuple[int, ...]


def rewrite(folder: Path) -> None:
    symbols = next(folder.glob("*__Syms.h"))
    header = symbols.read_text()
    count = int(_DECLARATION.findall(header)[0])
    name = f"{symbols.stem}Reached"
    flags = _FLAGS.format(name=name, count=count, file=folder / "reached")
    body, _, guard = header.rpartition("#endif")
    symbols.write_text(f"{body}{flags}#endif{guard}")

    points = []
    for source in folder.glob("*.cpp"):
        text = source.read_text()
        for index, fields in _REGISTRATION.findall(text):
            file, line, column, _, _, kind, lines = json.loads(f"[{fields}]")
            points.append([int(index), str(Path(file).resolve()), line, column, kind, lines])
        source.write_text(_COUNT.sub(rf"{name}.at[\1\2] = true;", _REGISTRATION.sub("", text)))
    (folder / "points.json").write_text(json.dumps({"count": count, "points": points}))


def _numbers(ranges: str) -> Iterator[int]:
    for each in filter(None, ranges.split(",")):
        first, _, last = each.partition("-")
        yield from range(int(first), int(last or first) + 1)


def read(folder: Path) -> Iterator[tuple[Point, bool]]:
    """Each instance's points, and whether a test reached them."""
    model = json.loads((folder / "points.json").read_text())
    record = folder / "reached"
    flags = record.read_bytes() if record.exists() else b""
    for index, file, line, column, kind, lines in model["points"]:
        point = Point(Path(file), line, column, kind, tuple(_numbers(lines)))
        yield point, any(flags[index :: model["count"]])


if __name__ == "__main__":
    rewrite(Path(sys.argv[1]))
