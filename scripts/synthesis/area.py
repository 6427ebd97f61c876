"""Counts the primitives of a Yosys netlist."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .families import Family


class Area:
    def __init__(self, netlist: Path, top: str, family: Family) -> None:
        self._top = top
        self._family = family
        self._cells: dict[str, dict[str, str]] = {
            name: {instance: cell["type"] for instance, cell in module["cells"].items()}
            for name, module in json.loads(netlist.read_text())["modules"].items()
            if not {"blackbox", "whitebox"} & module["attributes"].keys()
        }

    def _primitives(self, module: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for kind, copies in Counter(self._cells[module].values()).items():
            inside = self._primitives(kind) if kind in self._cells else {kind: 1}
            total.update({primitive: copies * count for primitive, count in inside.items()})
        return total

    def _figures(self, module: str) -> list[float]:
        return self._family.figures(self._primitives(module))

    def total(self, column: str) -> float:
        return dict(zip(self._family.columns, self._figures(self._top), strict=True))[column]

    def _rows(self, label: str, module: str, depth: int) -> Iterator[tuple[str, list[float]]]:
        yield "  " * depth + label, self._figures(module)
        children = Counter(
            (re.sub(r"\[\d+\]", "[]", instance), kind)
            for instance, kind in self._cells[module].items()
            if kind in self._cells
        )
        for instance, kind in sorted(children, key=lambda c: self._figures(c[1]), reverse=True):
            copies = children[instance, kind]
            label = f"{instance}: {kind.partition('$')[0]}"
            yield from self._rows(
                label + (f", each of {copies}" if copies > 1 else ""), kind, depth + 1
            )

    def table(self) -> str:
        """A row for each module left unflattened. It includes the rows indented below it."""
        rows = list(self._rows(self._top, self._top, 0))
        width = max(len(label) for label, _ in [*rows, (self._family.name, [])])
        lines = [f"{self._family.name:{width}}" + "".join(f"{c:>12}" for c in self._family.columns)]
        for label, figures in rows:
            lines.append(f"{label:{width}}" + "".join(f"{n:12,.10g}" for n in figures))
        return "\n".join(lines)
