"""Reads a board's description, `constraints/<board>/board.toml`."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from . import tools

_CONSTRAINTS = Path("constraints")


@dataclass(frozen=True)
class Board:
    name: str
    top: str
    sources: list[str]  # File lists.
    part: list[str]  # nextpnr's options.
    programmer: list[str]  # openFPGALoader's options.
    most_luts_percent: int = 100
    seed: int = 1
    parameters: dict[str, int] = field(default_factory=dict)

    @property
    def pins(self) -> Path:
        return _CONSTRAINTS / self.name / "pins.lpf"

    @property
    def folder(self) -> Path:
        return Path("build/fpga", self.name)


def names() -> list[str]:
    return sorted(path.parent.name for path in (tools.ROOT / _CONSTRAINTS).glob("*/board.toml"))


def read(name: str) -> Board:
    path = _CONSTRAINTS / name / "board.toml"
    try:
        return Board(name, **tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise tools.FlowError(f"{path}: {error}") from None
