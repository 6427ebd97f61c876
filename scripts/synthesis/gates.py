"""Writes an ECP5 netlist as Verilog with the ports of the RTL, so that it can stand in for it.

Yosys has no models of the block RAM or the multiplier, and Verilator is slow on 70,000 instances.
So each cell becomes a statement that does what Lattice's documents say.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import tools

_PORT = re.compile(r"(?:input|output)\s+logic\s*(?:\[.*?\])?\s*(\w+)\s*(\[\w+\])?")


def _net(bit: int | str) -> str:
    return f"n{bit}" if isinstance(bit, int) else f"1'b{int(bit == '1')}"


def _join(bits: list[int | str]) -> str:
    return "{" + ", ".join(map(_net, reversed(bits))) + "}"


class _Cell:
    def __init__(self, name: str, cell: dict[str, Any]) -> None:
        self.name = name
        self._pins: dict[str, list[int | str]] = cell["connections"]
        self._parameters: dict[str, str] = cell["parameters"]

    def __getitem__(self, pins: str) -> str:
        """The named pins, lowest first, as one vector."""
        return _join([bit for pin in pins.split() for bit in self._pins.get(pin) or ["0"]])

    def bus(self, prefix: str, count: int) -> str:
        return self[" ".join(f"{prefix}{i}" for i in range(count))]

    def driven(self, prefix: str, count: int, value: str) -> Iterator[str]:
        for i in range(count):
            if self._pins.get(f"{prefix}{i}"):
                yield f"assign {self[f'{prefix}{i}']} = {value}[{i}];"

    def setting(self, name: str, default: str = "") -> str:
        return self._parameters.get(name, default).strip()

    def require(self, pattern: str, *allowed: str) -> None:
        for name in filter(re.compile(pattern).fullmatch, self._parameters):
            if self.setting(name) not in allowed:
                raise tools.FlowError(f"there is no model for {name} = {self.setting(name)}")

    def table(self, name: str, inputs: str) -> str:
        return f"1'(16'b{self.setting(name).replace('x', '0')} >> {inputs})"


def _lut(cell: _Cell) -> Iterator[str]:
    yield f"assign {cell['Z']} = {cell.table('INIT', cell['A B C D'])};"


def _carry(cell: _Cell) -> Iterator[str]:
    carry = cell["CIN"]
    for i in "01":
        passes, out = f"{cell.name}_p{i}", f"{cell.name}_c{i}"
        own = cell.table(f"INIT{i}", cell[f"A{i} B{i}"])
        injects = cell.setting(f"INJECT1_{i}") == "YES"
        yield f"wire {passes} = {cell.table(f'INIT{i}', cell[f'A{i} B{i} C{i} D{i}'])};"
        yield f"wire {out} = {passes} ? {carry} : {'0' if injects else own};"
        yield f"assign {cell[f'S{i}']} = {passes} ^ {'0' if injects else carry};"
        carry = out
    yield f"assign {cell['COUT']} = {carry};"


def _flip_flop(cell: _Cell) -> Iterator[str]:
    cell.require("CLKMUX|LSRMUX|SRMODE|LSRMODE", "CLK", "LSR", "LSR_OVER_CE")
    enable = {"1": "1'b1", "CE": cell["CE"], "INV": f"!{cell['CE']}"}[cell.setting("CEMUX", "1")]
    reset = int(cell.setting("REGSET") == "SET")
    yield f"initial {cell['Q']} = {reset};"
    yield (
        f"always @(posedge clk_i) "
        f"{cell['Q']} <= {cell['LSR']} ? 1'b{reset} : {enable} ? {cell['DI']} : {cell['Q']};"
    )


def _lut_ram(cell: _Cell) -> Iterator[str]:
    cell.require("WCKMUX|WREMUX", "WCK", "WRE")
    yield f"logic [3:0] {cell.name}[16];"
    yield f"always @(posedge clk_i) if ({cell['WRE']}) {cell.name}[{cell['WAD']}] <= {cell['DI']};"
    yield f"assign {cell['DO']} = {cell.name}[{cell['RAD']}];"


def _block_ram(cell: _Cell) -> Iterator[str]:
    """Port A writes and port B reads. A read of the word being written gives a wrong one."""
    width = int(cell.setting("DATA_WIDTH_A"), 2)
    cell.require("DATA_WIDTH_B", cell.setting("DATA_WIDTH_A"))
    cell.require("REGMODE_.|CLK.MUX", "NOREG", "CLKA", "CLKB")
    if cell["WEB"] != "{1'b0}":
        raise tools.FlowError("there is no model for a block RAM that is written by port B")
    low = width.bit_length() - 1
    ram, data, word = cell.name, f"{cell.name}_d", f"{cell.name}_q"
    write, read = (f"({cell.bus(port, 14)} >> {low})" for port in ("ADA", "ADB"))
    writes = f"{cell['CEA']} && {cell['WEA']}"
    yield f"logic [{width - 1}:0] {ram}[{2 ** (14 - low)}];"
    yield f"logic [35:0] {word};"
    yield f"wire [35:0] {data} = {{{cell.bus('DIB', 18)}, {cell.bus('DIA', 18)}}};"
    # The wide modes have an enable for each nine bits, on the address's lowest pins.
    columns = [f"{writes} && {cell[f'ADA{i}']}" for i in range(width // 9)]
    columns = columns if width >= 18 else [writes]
    for i, enable in enumerate(columns):
        part = f"[{9 * i}+:{min(width, 9)}]"
        yield f"always @(posedge clk_i) if ({enable}) {ram}[{write}]{part} <= {data}{part};"
    clash = f"({' || '.join(columns)}) && {write} == {read}"
    yield (
        f"always @(posedge clk_i) if ({cell['CEB']}) "
        f"{word} <= {cell['RSTB']} ? 0 : {clash} ? ~{ram}[{read}] : {ram}[{read}];"
    )
    yield f"wire [17:0] {word}_b = {word}[{18 if width == 36 else 0}+:18];"
    yield from cell.driven("DOA", 18, word) if width == 36 else ()
    yield from cell.driven("DOB", 18, f"{word}_b")


def _multiplier(cell: _Cell) -> Iterator[str]:
    cell.require("REG_.*_CLK", "NONE")
    a, b = (
        f"{{{{18{{{cell[f'SIGNED{side}']} && {cell[f'{side}17']}}}}}, {cell.bus(side, 18)}}}"
        for side in "AB"
    )
    yield f"wire [35:0] {cell.name} = {a} * {b};"
    yield from cell.driven("P", 36, cell.name)


_MODELS = {
    "LUT4": _lut,
    "CCU2C": _carry,
    "TRELLIS_FF": _flip_flop,
    "TRELLIS_DPR16X4": _lut_ram,
    "DP16KD": _block_ram,
    "MULT18X18D": _multiplier,
}


def _ports(header: str, module: dict[str, Any], parameters: dict[str, int]) -> Iterator[str]:
    """An array is one vector in the netlist, with element 0 in the top bits."""
    for name, size in _PORT.findall(header):
        count = size.strip("[]")
        elements = [f"{name}[{i}]" for i in range(parameters.get(count) or int(count or 0))]
        outside = "{" + ", ".join(elements) + "}" if elements else name
        port = module["ports"][name]
        sides = (_join(port["bits"]), outside)
        yield "assign {} = {};".format(*(sides if port["direction"] == "input" else sides[::-1]))


def write(netlist: Path, source: Path, parameters: dict[str, int], verilog: Path) -> None:
    """`source` is the top module's, whose header is kept."""
    module = json.loads(netlist.read_text())["modules"][source.stem]
    header = re.sub(r"\s*import .*;", "", source.read_text().partition("\n);")[0])
    bits = {bit for net in module["netnames"].values() for bit in net["bits"]} - {*"01xz"}
    lines = ["/* verilator tracing_off */", header, ");"]
    lines += [f"logic {_net(bit)};" for bit in sorted(bits)]
    lines += _ports(header, module, parameters)
    for number, cell in enumerate(module["cells"].values()):
        if cell["type"] in _MODELS:
            lines += _MODELS[cell["type"]](_Cell(f"c{number}", cell))
        elif cell["type"] != "$scopeinfo":
            raise tools.FlowError(f"there is no model for the cell {cell['type']}")
    verilog.write_text("\n".join([*lines, "endmodule\n"]))
