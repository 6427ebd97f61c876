"""Every test that the conformance page names exists, and every rule names tests or None."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/reference/conformance.md").read_text(encoding="utf-8")
NAME = re.compile(r"`([A-Z]\w*[a-z]\w*(?:\.\w+)?)`")


def defined_tests() -> set[str]:
    names: set[str] = set()
    for source in (ROOT / "tests").rglob("*.cpp"):
        cases = re.findall(r"\bTEST(?:_[FP])?\(\s*(\w+),\s*(\w+)\)", source.read_text("utf-8"))
        names.update(f"{suite}.{case}" for suite, case in cases)
    for cmake in (ROOT / "tests").rglob("CMakeLists.txt"):
        names.update(re.findall(r"add_test\(NAME\s+(\w+)", cmake.read_text("utf-8")))
    return names


class ConformanceTable(unittest.TestCase):
    def test_named_tests_exist(self) -> None:
        named = set(NAME.findall(PAGE)) - {"Checks"}
        self.assertGreater(len(named), 100)
        self.assertEqual(named - defined_tests(), set())

    def test_each_rule_names_a_test_or_none(self) -> None:
        rules = re.findall(r"(?m)^\| \d.*\|(.*)\|$", PAGE.partition("## Departures")[0])
        self.assertGreater(len(rules), 100)
        self.assertEqual(
            [each for each in rules if not NAME.search(each) and "None" not in each], []
        )


if __name__ == "__main__":
    unittest.main()
