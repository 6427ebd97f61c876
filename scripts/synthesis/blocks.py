"""Shares out a flat UltraScale+ netlist among the blocks, and finds the deepest path of each.

Registers and RAMs keep the names of the instances that they came from, but logic does not. So a LUT
belongs to the first block whose register or RAM it is found to feed, and a path to the block in
which it ends. It also finds how many RAMs each address or data net drives.
"""

import itertools
import json
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .families import ULTRASCALE_PLUS

_OUTPUTS = "(outputs)"
_CORE_OF_A_CARD = "u_core.u_nic."
# Block RAM and UltraRAM. Distributed RAM is LUTs, which can be placed beside what drives them.
_LARGE_RAMS = ("RAMB", "URAM")
_ADDRESS_OR_DATA = re.compile(r"ADDR(?!EN)|DIN")


@dataclass(eq=False)
class _Cell:
    kind: str
    name: str
    outputs: list[int]
    through: list[int]  # Inputs that reach its outputs in the same cycle.
    clocked: list[int]

    @property
    def levels(self) -> int:
        return int(self.kind in ULTRASCALE_PLUS.columns["LUT6"])


def _is_clocked(cell: dict[str, Any], port: str) -> bool:
    kind = cell["type"]
    if kind.startswith(("FD", *_LARGE_RAMS)):
        return True
    if kind.startswith("DSP"):
        return any(int(cell["parameters"].get(stage, "1"), 2) for stage in ("MREG", "PREG"))
    return kind.startswith(("RAM", "SRL")) and not port.startswith(("A", "DPRA"))


def _register_names(module: dict[str, Any]) -> dict[int, str]:
    """Of a net's many names, takes one from the module that drives it."""
    names: dict[int, str] = {}
    public = (name for name, net in module["netnames"].items() if not net["hide_name"])
    for name in sorted(public, key=lambda n: (bool(re.search(r"_[qo](\W|$)", n)), n.count("."))):
        names.update(dict.fromkeys(module["netnames"][name]["bits"], name))
    return names


def _block_of(name: str) -> str:
    name = name.removeprefix(_CORE_OF_A_CARD)
    instances = [part for part in name.split(".")[:-1] if part.startswith("u_")]
    if name.startswith("gen_lane"):
        return f"lanes, {instances[1][2:]}" if instances[1:] else "top"
    depth = 2 if instances[:1] in (["u_requester"], ["u_responder"]) else 1
    return ".".join(part[2:] for part in instances[:depth]) or "top"


class Blocks:
    def __init__(self, netlist: Path, top: str) -> None:
        self._modules = {
            name: module
            for name, module in json.loads(netlist.read_text())["modules"].items()
            if not {"blackbox", "whitebox"} & module["attributes"].keys()
        }
        self._nets = itertools.count()
        self._cells: list[_Cell] = []
        self._constants: set[int] = set()
        self._net_names: dict[int, str] = {}
        self._ram_inputs: list[set[int]] = []  # The address and data nets of each large RAM.
        ports = self._add(top, "")
        outputs = [
            net
            for name, port in self._modules[top]["ports"].items()
            if port["direction"] == "output"
            for net in ports[name]
        ]
        self._cells.append(_Cell("", _OUTPUTS, [], [], outputs))
        self._driver = {net: cell for cell in self._cells for net in cell.outputs}
        self._depth: dict[_Cell, int] = {}
        self._owner: dict[_Cell, str] = {}
        self._ends: dict[str, list[tuple[int, str, int]]] = defaultdict(list)
        sys.setrecursionlimit(10_000)  # Carry chains are long.
        for cell in self._cells:
            if cell.clocked:
                block = _OUTPUTS if cell.name == _OUTPUTS else _block_of(cell.name)
                self._owner[cell] = block
                depth, net = max((self._arrival(net, block), net) for net in cell.clocked)
                self._ends[block].append((depth, cell.name, net))

    def _add(self, name: str, prefix: str) -> dict[str, list[int]]:
        """Adds a copy of a module, and returns the nets of its ports."""
        module = self._modules[name]
        nets: dict[int | str, int] = defaultdict(lambda: next(self._nets))
        names = _register_names(module)
        for instance, cell in module["cells"].items():
            pins = {port: [nets[bit] for bit in bits] for port, bits in cell["connections"].items()}
            driven = {port for port in pins if cell["port_directions"][port] == "output"}
            if cell["type"] in self._modules:
                inside = self._add(cell["type"], f"{prefix}{instance}.")
                for port, outside in pins.items():
                    pairs = zip(outside, inside[port], cell["connections"][port], strict=True)
                    for outer, inner, bit in pairs:
                        if port not in driven:
                            self._cells.append(_Cell("", "", [inner], [outer], []))
                        elif isinstance(bit, int):
                            self._cells.append(_Cell("", "", [outer], [inner], []))
                continue
            if cell["type"].startswith("FD"):
                instance = names.get(cell["connections"]["Q"][0], instance)
            added = _Cell(cell["type"], prefix + instance, [], [], [])
            for port, pin_nets in pins.items():
                inputs = added.clocked if _is_clocked(cell, port) else added.through
                (added.outputs if port in driven else inputs).extend(pin_nets)
            self._cells.append(added)
            if cell["type"].startswith(_LARGE_RAMS):
                ports = filter(_ADDRESS_OR_DATA.match, pins)
                self._ram_inputs.append({net for port in ports for net in pins[port]})
        self._constants |= {net for bit, net in nets.items() if isinstance(bit, str)}
        self._net_names |= {nets[bit]: prefix + name for bit, name in names.items()}
        return {port: [nets[bit] for bit in it["bits"]] for port, it in module["ports"].items()}

    def _arrival(self, net: int, block: str) -> int:
        cell = self._driver.get(net)
        if cell is None:
            return 0
        if cell not in self._depth:
            self._owner.setdefault(cell, block)
            before = max((self._arrival(source, block) for source in cell.through), default=0)
            self._depth[cell] = before + cell.levels
        return self._depth[cell]

    def _source(self, net: int) -> str:
        while (cell := self._driver.get(net)) and cell.through:
            net = max(cell.through, key=lambda source: self._arrival(source, ""))
        return cell.name if cell else "an input"

    def _origin(self, net: int) -> int:
        """The same net in the module that drives it."""
        while (cell := self._driver.get(net)) and not cell.kind:
            net = cell.through[0]
        return net

    def _name(self, net: int) -> str:
        return self._net_names.get(net) or f"that comes through logic from {self._source(net)}"

    def ram_fan_outs(self) -> list[tuple[int, str]]:
        """How many large RAMs each address or data net drives, most first. A bus counts once."""
        rams: Counter[int] = Counter()
        for nets in self._ram_inputs:
            rams.update(set(map(self._origin, nets)) - self._constants)
        buses: dict[str, int] = {}
        for net, count in rams.most_common():
            buses.setdefault(self._name(net), count)
        return [(count, name) for name, count in buses.items()]

    def depth(self) -> int:
        return max(depth for ends in self._ends.values() for depth, _, _ in ends)

    def table(self) -> str:
        primitives: dict[str, Counter[str]] = defaultdict(Counter)
        for cell, block in self._owner.items():
            primitives[block][cell.kind] += 1
        depths = {block: max(ends)[0] for block, ends in self._ends.items()}
        primitives["total"] = Counter(cell.kind for cell in self._cells)
        depths["total"] = self.depth()
        columns = [*ULTRASCALE_PLUS.columns, "LUTs deep"]
        lines = [f"{ULTRASCALE_PLUS.name:28}" + "".join(f"{column:>12}" for column in columns)]
        for block in sorted(primitives, key=lambda b: (b == "total", b)):
            figures = [*ULTRASCALE_PLUS.figures(primitives[block]), depths[block]]
            lines.append(f"{block:28}" + "".join(f"{n:12,.10g}" for n in figures))
        return "\n".join(lines)

    def deepest_paths(self, count: int) -> str:
        """A bus, or a register that every lane has, counts once."""
        paths: dict[str, str] = {}
        for depth, name, net in sorted(itertools.chain(*self._ends.values()), reverse=True):
            signal = re.sub(r"\[\d+\]|(\.\d+)+$", "", name)
            if signal not in paths and len(paths) < count:
                paths[signal] = f"{depth:3}  {signal}, from {self._source(net)}"
        return "\n".join(paths.values())
