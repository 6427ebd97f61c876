"""Draws small faults for the RTL, and writes a copy of it that can switch on any one of them.

One build then serves every mutant: a model reads the number in MRC_MUTANT when it starts.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyslang import SourceManager
from pyslang.syntax import SyntaxNode, SyntaxTree

SWITCH = """package mrc_mutant_pkg;
  int active = $c32("(getenv(\\"MRC_MUTANT\\") ? atoi(getenv(\\"MRC_MUTANT\\")) : -1)");
endpackage
"""
_PAIRS = [
    ("+", "-"),
    ("&&", "||"),
    ("&", "|"),
    ("==", "!="),
    ("<", "<="),
    (">", ">="),
    ("<<", ">>"),
]
_SWAPS = {"^": "|", **dict(_PAIRS), **{second: first for first, second in _PAIRS}}

# What has to be constant: whole kinds of syntax, and one member of others.
_CONSTANT = re.compile(
    r"Parameter.*|.*Dimension.*|.*Type|TypedefDeclaration|InitialBlock|.*ElabSystemTask"
    r"|SimpleRangeSelect|Immediate.*|ForVariableDeclaration"
)
_CONSTANT_MEMBERS = {
    "AscendingRangeSelect": ["right"],
    "DescendingRangeSelect": ["right"],
    "MultipleConcatenationExpression": ["expression"],
    "CastExpression": ["left"],
    "ForLoopStatement": ["stopExpr"],
    "LoopGenerate": ["initialExpr", "stopExpr", "iterationExpr"],
    "IfGenerate": ["condition"],
    "AssignmentExpression": ["left"],
}


@dataclass(frozen=True)
class Mutant:
    file: Path
    line: int
    start: int
    end: int
    change: str
    original: str
    form: str  # The code in its place, where ON stands for "this mutant is switched on".
    repeat: int = 0  # Among those of the file that read the same.

    @property
    def name(self) -> str:
        """Survives edits elsewhere in the file."""
        text = f"{self.file} {self.change} {' '.join(self.original.split())} {self.repeat}"
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def __str__(self) -> str:
        return (
            f"{self.name} {self.file}:{self.line}: {self.change}: {' '.join(self.original.split())}"
        )


class _Source:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._bytes = file.read_bytes()
        self._manager = SourceManager()
        self._manager.addUserDirectories("rtl/lib")
        self._tree = SyntaxTree.fromFile(str(file), self._manager)

    def nodes(self, node: Any = None, constant: bool = False) -> Iterator[tuple[Any, bool]]:
        """Each node outside macros, and whether it has to be constant."""
        node = self._tree.root if node is None else node
        kind = node.kind.name
        constant |= bool(_CONSTANT.fullmatch(kind))
        constant |= kind == "InvocationExpression" and self.text(node).startswith(("$b", "$clog"))
        constant |= kind == "ElementSelect" and self._is_in_connection(node)
        constant |= kind == "IdentifierSelectName" and self.text(node).startswith("gen_")
        ends = (node.sourceRange.start, node.sourceRange.end)
        if all(map(self._manager.isFileLoc, ends)):
            yield node, constant
        fixed = [getattr(node, member) for member in _CONSTANT_MEMBERS.get(kind, [])]
        for child in node:
            if isinstance(child, SyntaxNode):
                yield from self.nodes(child, constant or any(child is each for each in fixed))

    @staticmethod
    def _is_in_connection(node: Any) -> bool:
        while node is not None and node.kind.name != "NamedPortConnection":
            node = node.parent
        return node is not None

    def text(self, node: Any) -> str:
        return self._bytes[node.sourceRange.start.offset : node.sourceRange.end.offset].decode()

    def _changes(self, node: Any) -> Iterator[tuple[str, str]]:
        kind, text = node.kind.name, self.text(node)
        if kind == "ConditionalPredicate":
            yield "inverted", f"((|({text})) ^ ON)"
        elif kind in ("UnaryLogicalNotExpression", "UnaryBitwiseNotExpression"):
            operand = self.text(node.operand)
            plain = f"(|({operand}))" if "Logical" in kind else operand
            yield f"without its {text[0]}", f"(ON ? {plain} : {text})"
        elif kind == "ExpressionStatement":
            guarded = node.parent.kind.name in ("ConditionalStatement", "ElseClause")
            if guarded or node.expr.kind.name == "NonblockingAssignmentExpression":
                yield "left out", f"begin if (!ON) {text} end"
        elif type(node).__name__ == "BinaryExpressionSyntax" and "Assignment" not in kind:
            old = node.operatorToken.rawText
            if new := _SWAPS.get(old):
                swapped = f"({self.text(node.left)}) {new} ({self.text(node.right)})"
                yield f"{new} for {old}", f"(ON ? ({swapped}) : ({text}))"

    def mutants(self, constant_functions: set[str]) -> Iterator[Mutant]:
        seen: Counter[str] = Counter()
        skip_to = 0
        for node, constant in self.nodes():
            start, end = node.sourceRange.start, node.sourceRange.end
            if self.function_name(node) in constant_functions:
                skip_to = end.offset
            if constant or start.offset < skip_to:
                continue
            line = self._manager.getLineNumber(start)
            for change, form in self._changes(node):
                new = Mutant(
                    self.file, line, start.offset, end.offset, change, self.text(node), form
                )
                yield replace(new, repeat=seen[new.name])
                seen[new.name] += 1

    def function_name(self, node: Any) -> str | None:
        return self.text(node.prototype.name) if node.kind.name == "FunctionDeclaration" else None


def _constant_functions(sources: list[_Source]) -> set[str]:
    """Those that elaboration runs, which cannot read the switch."""
    words: dict[str | None, set[str]] = {}
    for source in sources:
        for node, constant in source.nodes():
            name = source.function_name(node)
            if name or (constant and node.kind.name == "InvocationExpression"):
                words.setdefault(name, set()).update(re.findall(r"(\w+)\(", source.text(node)))
    found = set(words.get(None, ()))
    while more := {called for name in found for called in words.get(name, ())} - found:
        found |= more
    return found


def draw(
    files: list[Path], count: int, seed: int, lines: set[tuple[Path, int]] | None
) -> list[Mutant]:
    """Each place and change, of `lines` if they are given, is equally likely. No two overlap."""
    sources = [_Source(file) for file in files]
    constant_functions = _constant_functions(sources)
    candidates = [mutant for source in sources for mutant in source.mutants(constant_functions)]
    if lines is not None:
        candidates = [each for each in candidates if (each.file, each.line) in lines]
    candidates.sort(key=lambda each: hashlib.sha256(f"{seed} {each.name}".encode()).digest())
    drawn: list[Mutant] = []
    for new in candidates:
        same_file = (old for old in drawn if old.file == new.file)
        if not any(old.start < new.end and new.start < old.end for old in same_file):
            drawn.append(new)
    return drawn[:count]


def plant(file: Path, mutants: list[Mutant]) -> bytes:
    """A mutant's number is its place in the list."""
    text = file.read_bytes()
    for number, mutant in sorted(enumerate(mutants), key=lambda each: -each[1].start):
        if mutant.file == file:
            code = re.sub(r"\bON\b", f"(mrc_mutant_pkg::active == {number})", mutant.form)
            text = text[: mutant.start] + code.encode() + text[mutant.end :]
    return text
