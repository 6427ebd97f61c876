"""Reads the list of proofs."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path("tests/formal")


@dataclass(frozen=True)
class Fault:
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Proof:
    """One table of proofs.toml, which explains the keys."""

    name: str
    harness: str
    faults: list[Fault]
    parameters: dict[str, int] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    induction: int | None = None
    ram_words: int = 4
    rtl_assertions: bool = True
    free_clocks: bool = False


def load() -> dict[str, Proof]:
    tables = tomllib.loads((FOLDER / "proofs.toml").read_text())
    return {
        name: Proof(name=name, **{**table, "faults": [Fault(**each) for each in table["faults"]]})
        for name, table in tables.items()
    }
