"""The arithmetic behind the area figures, on netlists small enough to count by hand."""

import json
import tempfile
import unittest
from pathlib import Path

from synthesis.area import Area
from synthesis.families import ECP5
from synthesis.hierarchy import Hierarchy


def module(name: str, *cells: str) -> str:
    return f"module \\{name}\n" + "".join(f"  cell {cell} \\u\n  end\n" for cell in cells) + "end\n"


def lanes(*operations: str) -> Hierarchy:
    """A generate loop of lanes, each holding a unit that does one of `operations`."""
    names = [f"lane$top.gen[{i}]" for i in range(len(operations))]
    rtlil = module("top", *(f"\\{name}" for name in names))
    for i, operation in enumerate(operations):
        rtlil += module(names[i], f"\\unit$top.gen[{i}].u")
        rtlil += module(f"unit$top.gen[{i}].u", operation)
    return Hierarchy(rtlil, "top")


class SharingTest(unittest.TestCase):
    def test_identical_lanes_are_synthesised_once(self) -> None:
        hierarchy = lanes("$add", "$add")
        self.assertEqual(hierarchy.duplicates()["lane$top.gen[1]"], "lane$top.gen[0]")
        self.assertEqual(hierarchy.outermost_repeated(2), {"lane$top.gen[0]"})

    def test_lanes_that_differ_deep_inside_stay_apart(self) -> None:
        hierarchy = lanes("$add", "$sub")
        self.assertEqual(hierarchy.duplicates(), {})
        self.assertEqual(hierarchy.outermost_repeated(2), set())


class AreaTest(unittest.TestCase):
    def test_every_instance_counts_with_its_carry_and_ram_luts(self) -> None:
        contents = {
            "top": {"gen[0]": "lane", "gen[1]": "lane", "a": "LUT4", "b": "DP16KD"},
            "lane": {"a": "LUT4", "b": "CCU2C", "c": "TRELLIS_DPR16X4", "d": "TRELLIS_FF"},
            "LUT4": {},
        }
        modules = {
            name: {
                "attributes": {} if cells else {"blackbox": "1"},
                "cells": {instance: {"type": kind} for instance, kind in cells.items()},
            }
            for name, cells in contents.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            netlist = Path(folder, "netlist.json")
            netlist.write_text(json.dumps({"modules": modules}))
            _, top, lane = Area(netlist, "top", ECP5).table().splitlines()
        self.assertEqual(top.split(), ["top", "19", "4", "12", "2", "1", "0"])
        self.assertEqual(" ".join(lane.split()), "gen[]: lane, each of 2 9 2 6 1 0 0")


if __name__ == "__main__":
    unittest.main()
