"""Rewrites the C++ in the folder of a Verilated model, so that it does the same sooner.

A NIC's cycle runs more straight code than a processor's nearest caches hold, so its size sets the
speed. No rule knows anything of the design, and text that matches none is left as it is. The new
text calls sim/nic/rtl/module/wide_values.hpp.
"""

import argparse
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

HEADER = "sim/nic/rtl/module/wide_values.hpp"
VECTOR_WORDS = 4
CACHE_LINE_WORDS = 16
SHIFTED_BITS = "128|256|512|1024|2048"

# These match statements that have lost their spaces.
NUMBER = r"(0x[0-9a-f]+|\d+)U"
VARIABLE = r"(?:vlSelf->)?\w+"
SUBSCRIPT = r"\[(?:[^][]|\[[^][]*\])*\]"
ASSIGNMENT = re.compile(rf'({VARIABLE})((?:{SUBSCRIPT})*)=([^"]*);')
ELEMENT = re.compile(rf"({VARIABLE}(?:{SUBSCRIPT})*)\[{NUMBER}\]")
MASKED_WORD = re.compile(rf"\((\w+__ConstPool__\w+)\[{NUMBER}\]&({VARIABLE})\[{NUMBER}\]\)")

INDEX = re.compile(rf"\[ *{NUMBER} *\]")

SUBSTITUTIONS = (
    # These comments stand in the middle of statements.
    (r"// \$c .*", ""),
    # Nothing turns assertions off.
    (r"vlSymsp->_vm_contextp__->assertOn\(\)", "true"),
    # The value of a delayed write to a memory is read only after it has been set.
    (r"VL_ZERO_W\(\d+, __Vdlyvval__\w+\);", ""),
    (rf"VL_SHIFTL_WWI\(({SHIFTED_BITS}),\1,\d+,", r"mrc::sim::shift_left<\1>("),
    (rf"VL_SHIFTR_WWI\(({SHIFTED_BITS}),\1,\d+,", r"mrc::sim::shift_right<\1>("),
)


def statements(source: str) -> Iterator[str]:
    """Each statement on one line. Comments and directives keep lines of their own."""
    parts: list[str] = []
    for line in filter(None, map(str.strip, source.splitlines())):
        if line.startswith("#"):
            yield from (*parts, line)
            parts = []
        elif line.endswith((";", "{", "}")) or "//" in line:
            yield " ".join([*parts, line])
            parts = []
        else:
            parts.append(line)
    yield from parts


def packed(text: str) -> str:
    return text.replace(" ", "")


def bracket_end(text: str, start: int) -> int | None:
    """The place after the bracket that is open at `start`. A lambda may keep it open."""
    depth = 1
    for place in range(start, len(text)):
        depth += {"(": 1, ")": -1}.get(text[place], 0)
        if depth == 0:
            return place + 1
    return None


def unlikely(statement: str) -> str:
    """Most conditions are enables, so this gathers the code of a usual cycle in one place."""
    test = re.fullmatch(r"((?:\} else )?if) \((.*)\) \{", statement)
    if not test or bracket_end(statement, test.start(2)) != test.end(2) + 1:
        return statement
    return f"{test[1]} (VL_UNLIKELY(({test[2]}))) {{"


# ---- Parities: ^(value & Mask) of a wide value, which Verilator spells out by words ----


@dataclass(frozen=True)
class Parity:
    text: str
    value: str
    words: int
    mask: str


def parities_in(statement: str) -> Iterator[Parity]:
    """Those of an assignment that leaves their value alone."""
    assignment = "VL_REDXOR_32" in statement and ASSIGNMENT.fullmatch(packed(statement))
    if not assignment:
        return
    for call in re.finditer(r"VL_REDXOR_32\(", statement):
        end = bracket_end(statement, call.end())
        argument = packed(statement[call.end() : end])
        terms = sorted((a, int(i, 0), b, int(j, 0)) for a, i, b, j in MASKED_WORD.findall(argument))
        if not terms or len(terms) % VECTOR_WORDS or MASKED_WORD.sub("", argument).strip("(^)"):
            continue
        mask, _, value, _ = terms[0]
        if value != assignment[1] and terms == [(mask, i, value, i) for i in range(len(terms))]:
            yield Parity(statement[call.start() : end], value, len(terms), mask)


def with_parities(texts: Iterable[str]) -> Iterator[str]:
    """One call works out all the parities that neighbouring statements take of one value."""
    for values, group in groupby(
        texts, lambda text: {(each.value, each.words) for each in parities_in(text)}
    ):
        if len(values) != 1:
            yield from group
            continue
        ((value, words),) = values
        masks: list[str] = []
        body = []
        for text in group:
            for parity in list(parities_in(text)):
                text = text.replace(parity.text, f"mrc_parities[{len(masks)}]")
                masks.append(f"&{parity.mask}[0]")
            body.append(text)
        yield "{"
        yield f"static const std::array mrc_masks{{{', '.join(masks)}}};"
        yield f"const auto mrc_parities = mrc::sim::parities<{words}>(&{value}[0], mrc_masks);"
        yield from body
        yield "}"


# ---- Runs of statements that do the same to each word of a wide value ----


@dataclass(frozen=True)
class Statement:
    text: str
    shape: list[str]  # What lies between its constant indices. Empty unless it is an assignment.
    indices: list[int]

    @staticmethod
    def of(text: str) -> "Statement":
        parts = INDEX.split(packed(text)) if ASSIGNMENT.fullmatch(packed(text)) else []
        return Statement(text, parts[::2], [int(index, 0) for index in parts[1::2]])

    def steps_to(self, other: "Statement") -> list[int]:
        """How far each index moves. Empty if anything else differs."""
        if self.shape != other.shape:
            return []
        return [b - a for a, b in zip(self.indices, other.indices, strict=True)]


def rolled(run: list[Statement], steps: list[int]) -> Iterator[str]:
    """A copy or a loop for statements whose indices move by `steps` from each to the next."""
    first = run[0]
    assignment = ASSIGNMENT.fullmatch(packed(first.text))
    assert assignment
    target, place, value = assignment.groups()
    to, source = ELEMENT.fullmatch(target + place), ELEMENT.fullmatch(value)
    word = len(INDEX.findall(place)) - 1
    independent = to and steps[word] == 1 and not re.search(rf"{target}\b", place + value)

    only_words_move = steps == [each in (word, len(steps) - 1) for each in range(len(steps))]
    if independent and to and source and only_words_move:
        yield f"mrc::sim::copy_elements<{len(run)}>(&{to[0]}, &{source[0]});"
        for row in (to[1], source[1]):
            if len(run) >= CACHE_LINE_WORDS and "[" in INDEX.sub("", row):
                yield f"mrc::sim::prefetch_later_row({row});"
        return

    # Only whole vectors gain: a load that straddles two fresh stores is slow.
    moves = list(zip(first.indices, steps, strict=True))
    if any(step != 0 and (step != 1 or index % VECTOR_WORDS) for index, step in moves):
        yield from (each.text for each in run)
        return
    count = len(run) - len(run) % VECTOR_WORDS
    indices = (f"[{index} + mrc_i]" if step else f"[{index}]" for index, step in moves)
    if independent:
        yield "#pragma GCC ivdep"
    body = INDEX.sub(lambda _: next(indices), first.text)
    yield f"for (size_t mrc_i = 0; mrc_i < {count}; ++mrc_i) {body}"
    yield from (each.text for each in run[count:])


def with_loops(texts: Iterable[str]) -> Iterator[str]:
    items = [Statement.of(text) for text in texts]
    start = 0
    while start < len(items):
        end = start + 1
        steps = items[start].steps_to(items[end]) if end < len(items) else []
        while steps and end < len(items) and items[end - 1].steps_to(items[end]) == steps:
            end += 1
        if end - start >= VECTOR_WORDS:
            yield from rolled(items[start:end], steps)
            start = end
        else:
            yield items[start].text
            start += 1


def tightened(source: str) -> str:
    for pattern, replacement in SUBSTITUTIONS:
        source = re.sub(pattern, replacement, source)
    return "\n".join(map(unlikely, with_loops(with_parities(statements(source))))) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for path in parser.parse_args().folder.glob("*___024root*.cpp"):
        if not path.stem.endswith("Slow"):
            source = tightened(path.read_text(encoding="utf-8"))
            path.write_text(f'#include "{HEADER}"\n{source}', encoding="utf-8")


if __name__ == "__main__":
    main()
