"""The source tree is as docs/ describes it: small folders, whose includes point one way."""

import graphlib
import itertools
import re
import unittest
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOPS = ["abi", "bench", "docs", "driver", "examples", "firmware", "rtl", "scripts", "sim", "tests"]
FILES = [
    path.relative_to(ROOT)
    for top in TOPS
    for path in (ROOT / top).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]
INCLUDE_ROOTS = [
    Path(each) for each in (".", "abi/include", "driver/include", "sim/systemc/include")
]
MOST_FILES = 30


def includes() -> set[tuple[Path, Path]]:
    """Each C or C++ file, with each of the project's files that it includes."""
    known = set(FILES)
    edges: set[tuple[Path, Path]] = set()
    for file in FILES:
        if file.suffix in {".c", ".h", ".cpp", ".hpp"}:
            for name in re.findall(r'#include "(.+?)"', (ROOT / file).read_text("utf-8")):
                edges |= {(file, root / name) for root in INCLUDE_ROOTS if root / name in known}
    return edges


def cycle(edges: set[tuple[Path, Path]]) -> list[Path]:
    graph: dict[Path, set[Path]] = defaultdict(set)
    for user, used in edges:
        if user != used:
            graph[user].add(used)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


class Layout(unittest.TestCase):
    def test_no_folder_is_crowded(self) -> None:
        counts = Counter(file.parent for file in FILES)
        self.assertEqual({each: count for each, count in counts.items() if count > MOST_FILES}, {})

    def test_includes_point_one_way(self) -> None:
        edges = includes()
        self.assertGreater(len(edges), 500)
        for depth in (1, 2, 3, 4):
            folders = {
                (Path(*user.parent.parts[:depth]), Path(*used.parent.parts[:depth]))
                for user, used in edges
            }
            self.assertEqual(cycle(folders), [], f"among folders {depth} deep")

    def test_firmware_and_driver_share_only_the_abi(self) -> None:
        tops = {(user.parts[0], used.parts[0]) for user, used in includes()}
        self.assertEqual(tops & set(itertools.permutations(["driver", "firmware"])), set())

    def test_no_part_of_the_simulator_reads_a_scenario(self) -> None:
        parts = [Path("sim", each) for each in ("host", "network", "nic")]
        inside = {edge for edge in includes() if any(map(edge[0].is_relative_to, parts))}
        self.assertEqual({edge for edge in inside if edge[1].is_relative_to("sim/scenario")}, set())

    def test_only_those_that_make_a_nic_know_that_it_is_rtl(self) -> None:
        rtl = Path("sim/nic/rtl")
        users = {user.parent for user, used in includes() if used.is_relative_to(rtl)}
        outside = {
            each for each in users if each.parts[0] == "sim" and not each.is_relative_to(rtl)
        }
        self.assertEqual(outside, {Path("sim/cli"), Path("sim/run"), Path("sim/systemc")})


if __name__ == "__main__":
    unittest.main()
