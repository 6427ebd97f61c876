"""A module of the RTL that need not be clocked while it is idle."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

RTL = Path(__file__).resolve().parents[2] / "rtl"

# As in mrc_nic: flags and counter pulses settle within this many cycles of the last work.
SETTLING_CYCLES = 6

PARAMETER = re.compile(r"^ *parameter +(type|int unsigned|bit) +(\w+)", re.MULTILINE)
PORT = re.compile(r"^ *(input|output) +(.*?) +(\w+_[io])\b", re.MULTILINE)
END_OF_PORTS = "\n);\n"


class Parameter(NamedTuple):
    kind: str
    name: str


class Port(NamedTuple):
    direction: str
    kind: str
    name: str


@dataclass(frozen=True)
class Block:
    path: str
    # Each valid signal, with the ports that mean nothing without it. A valid input wakes the block.
    streams: dict[str, tuple[str, ...]]
    # Inputs that mean nothing to it while it is idle. A change of any other wakes it.
    ignored: tuple[str, ...]

    @property
    def name(self) -> str:
        return Path(self.path).stem

    @property
    def source(self) -> str:
        return (RTL / self.path).read_text(encoding="utf-8")

    @property
    def header(self) -> str:
        """The module's text up to the end of its ports."""
        text = self.source
        return text[text.index(f"module {self.name}") : text.index(END_OF_PORTS)] + END_OF_PORTS

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(*found) for found in PARAMETER.findall(self.header)]

    @property
    def ports(self) -> list[Port]:
        """All but the clock."""
        return [Port(*found) for found in PORT.findall(self.header) if found[2] != "clk_i"]

    def names(self, direction: str) -> list[str]:
        return [port.name for port in self.ports if port.direction == direction]

    @property
    def valid_of(self) -> dict[str, str]:
        return {port: valid for valid, ports in self.streams.items() for port in ports}

    @property
    def strobes(self) -> list[str]:
        """The inputs that keep it awake while they are high."""
        return ["rst_i", *(valid for valid in self.streams if not valid.endswith("_o"))]

    @property
    def levels(self) -> list[str]:
        """The inputs that wake it when they change."""
        others = {*self.strobes, *self.valid_of, *self.ignored}
        return [name for name in self.names("input") if name not in others]

    def instance(self, module: str, clock: str) -> str:
        values = ", ".join(f".{name}({name})" for _, name in self.parameters)
        return f"{module} #({values}) u_block (.clk_i({clock}), .*);"
