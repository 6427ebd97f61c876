"""Finds identical modules, so that eight lanes cost the synthesis time of one.

read_slang makes a module of every instance, named `<source module>$<instance path>`.
"""

import re
from collections import Counter

_MODULE = re.compile(r"^module \\(\S+)\n(.*?)^end$", re.MULTILINE | re.DOTALL)
_INSTANCE = re.compile(r"^  cell \\(\S+) ", re.MULTILINE)


class Hierarchy:
    """The modules of an RTLIL file, each matched with the first that has the same contents."""

    def __init__(self, rtlil: str, top: str) -> None:
        self._top = top
        self._bodies: dict[str, str] = dict(_MODULE.findall(rtlil))
        self._first_with_body: dict[tuple[str, str], str] = {}
        self._original: dict[str, str] = {}
        self._match(top)

    def _match(self, module: str) -> str:
        if module not in self._bodies:  # A primitive.
            return module
        body = _INSTANCE.sub(lambda cell: f"  cell {self._match(cell[1])} ", self._bodies[module])
        key = (module.partition("$")[0], body)
        self._original[module] = self._first_with_body.setdefault(key, module)
        return self._original[module]

    def duplicates(self) -> dict[str, str]:
        """Maps each module that repeats another to that other."""
        return {copy: first for copy, first in self._original.items() if copy != first}

    def outermost_repeated(self, times: int) -> set[str]:
        """The outermost modules that generate loops repeat at least `times` times."""

        def in_any_iteration(module: str) -> tuple[str, str]:
            return self._original[module], re.sub(r"\[\d+\]", "[]", module)

        copies = Counter(map(in_any_iteration, self._original))
        found: set[str] = set()
        pending = [self._top]
        while pending:
            module = pending.pop()
            if copies[in_any_iteration(module)] >= times:
                found.add(self._original[module])
            else:
                children = _INSTANCE.findall(self._bodies[module])
                pending += [child for child in children if child in self._bodies]
        return found
